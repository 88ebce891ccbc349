// SPDX-License-Identifier: GPL-2.0-only
// calls COUNT [STEP]...: calls getppid COUNT times, from a function named by the build. Steps:
//   fork    a child does the same
//   freeze  the parent, which is the recorder, is stopped meanwhile
//   spread  afterwards, calls it from 32 more places
//   where   afterwards, prints the address of innermost()
//   vdso    afterwards, makes the vDSO fall back on a system call
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noipa))
#define FOUR_TIMES(call) (call, call, call, call)

FUNCTION pid_t innermost(void) {
    return getppid();
}
FUNCTION pid_t CALLER(void) {
    return innermost();
}

static int has_step(char **words, const char *step) {
    while (*words != NULL && strcmp(*words, step) != 0)
        ++words;
    return *words != NULL;
}

int main(int count, char **words) {
    if (count < 2)
        return 2;
    if (has_step(words, "fork"))
        fork();
    pid_t parent = 0;
    for (int i = 0; i < strtol(words[1], NULL, 10); ++i) {
        parent = CALLER();
        if (i == 0 && has_step(words, "freeze"))
            kill(parent, SIGSTOP);
    }
    if (has_step(words, "freeze"))
        kill(parent, SIGCONT);
    if (has_step(words, "vdso"))
        clock_getres(CLOCK_PROCESS_CPUTIME_ID, &(struct timespec){});
    if (has_step(words, "spread"))
        FOUR_TIMES(FOUR_TIMES((CALLER(), CALLER())));
    if (has_step(words, "where"))
        printf("%lu\n", (unsigned long)innermost);
    wait(NULL);
    return 0;
}
