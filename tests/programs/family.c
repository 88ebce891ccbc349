// SPDX-License-Identifier: GPL-2.0-only
// A thread, a child and a SIGTRAP of its own; for single-stepping.
#include "chain.h"

#include <pthread.h>
#include <signal.h>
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

int main(void) {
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
    return WEXITSTATUS(status) == 7 && handled == SIGTRAP ? 0 : 1;
}
