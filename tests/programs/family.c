// SPDX-License-Identifier: GPL-2.0-only
// A thread, a child, a SIGTRAP of its own and, on request, an orphan; for single-stepping.
#include "chain.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

REAL static void handle(int signal) {
    handled = signal;
}

REAL static void *in_thread(void *unused) {
    return unused;
}

REAL static int in_child(void) {
    return 7;
}

// Once this process has ended, the orphan asks the tracer, its parent, to stop.
static void leave_orphan(void) {
    const pid_t tracer = getppid();
    int ends[2];
    char byte = 0;
    if (pipe(ends) != 0 || fork() != 0)
        return;
    close(ends[1]);
    for (int i = 0; i < 60 && read(ends[0], &byte, 1) == 0; i++) {
        kill(tracer, SIGTERM);
        sleep(1);
    }
    _exit(write(STDERR_FILENO, "ignored\n", 8) < 0);
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);

    if (fork() == 0)
        _exit(in_child());
    int status = 0;
    wait(&status);

    // Each step is a SIGTRAP too, and one that is blocked loses its handler.
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_NODEFER}, NULL);
    kill(getpid(), SIGTRAP);
    if (argc > 1 && strcmp(argv[1], "orphan") == 0)
        leave_orphan();
    return WEXITSTATUS(status) == 7 && handled == SIGTRAP ? 0 : 1;
}
