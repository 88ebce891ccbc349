// SPDX-License-Identifier: GPL-2.0-only
// jit STEP...: a JIT compiler with one function at a fixed address, which calls getppid. Steps:
//   call        calls the function
//   list NAME   adds it to perf-PID.map
//   other       adds a line for another address
//   empty       empties the map
//   memfd       moves the function into a memfd
//   pid PID     goes on in a child with this pid, and waits for that
//   user UID    becomes this user
//   nap         sleeps for longer than the clock of file times can lag
//   stop, cont  stops the parent, which is the recorder, and lets it go on
//   key         waits for a line of input
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The getppid system call, and a return.
static const unsigned char stub[] = {
#if defined(__x86_64__)
    0xb8, 110, 0, 0, 0, 0x0f, 0x05, 0xc3,
#elif defined(__s390x__)
    0x0a,
    64,
    0x07,
    0xfe,
#else
    0xa8, 0x15, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4, 0xc0, 0x03, 0x5f, 0xd6,
#endif
};

static char *const code = (char *)0x70000000;

static void require(int condition) {
    if (!condition)
        abort();
}

static void generate(int flags, int file) {
    require(mmap(code, sizeof stub, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_FIXED | flags, file,
                 0) == code);
    memcpy(code, stub, sizeof stub);
    __builtin___clear_cache(code, code + sizeof stub);
}

static int open_map(int flags) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    const int map = open(path, O_WRONLY | O_CREAT | flags, 0644);
    require(map >= 0);
    return map;
}

static void list(const char *start, const char *name) {
    const int map = open_map(O_APPEND);
    dprintf(map, "%lx %zx %s\n", (unsigned long)start, sizeof stub, name);
    close(map);
}

static void go_on_as(pid_t pid) {
    struct clone_args arguments = {
        .exit_signal = SIGCHLD, .set_tid = (unsigned long)&pid, .set_tid_size = 1};
    const long child = syscall(SYS_clone3, &arguments, sizeof arguments);
    int status = 0;
    if (child != 0)
        exit(child < 0 || wait(&status) < 0 || status != 0);
}

// Without getppid, which would be sampled.
static pid_t parent(void) {
    char line[128] = "";
    const int file = open("/proc/self/stat", O_RDONLY);
    require(read(file, line, sizeof line - 1) > 0);
    close(file);
    return (pid_t)strtol(strrchr(line, ')') + 4, NULL, 10);
}

static void run_step(const char *step) {
    if (strcmp(step, "call") == 0) {
        ((void (*)(void))code)();
    } else if (strcmp(step, "other") == 0) {
        list(code + sizeof stub, "other");
    } else if (strcmp(step, "empty") == 0) {
        close(open_map(O_TRUNC));
    } else if (strcmp(step, "memfd") == 0) {
        const int file = memfd_create("code", 0);
        require(ftruncate(file, getpagesize()) == 0);
        generate(MAP_SHARED, file);
    } else if (strcmp(step, "nap") == 0) {
        usleep(200000);
    } else if (strcmp(step, "key") == 0) {
        getchar();
    } else {
        require(strcmp(step, "stop") == 0 || strcmp(step, "cont") == 0);
        kill(parent(), step[0] == 's' ? SIGSTOP : SIGCONT);
    }
}

int main(int count, char **words) {
    generate(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    for (int i = 1; i < count; ++i) {
        if (strcmp(words[i], "list") == 0)
            list(code, words[++i]);
        else if (strcmp(words[i], "pid") == 0)
            go_on_as((pid_t)strtol(words[++i], NULL, 10));
        else if (strcmp(words[i], "user") == 0)
            require(setuid(strtol(words[++i], NULL, 10)) == 0);
        else
            run_step(words[i]);
    }
    return 0;
}
