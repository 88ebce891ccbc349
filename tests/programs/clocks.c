// SPDX-License-Identifier: GPL-2.0-only
// Reads the clock through the vDSO, with its faults blocked; for single-stepping.
#include <signal.h>
#include <sys/time.h>
#include <time.h>

int main(void) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGSEGV);
    sigprocmask(SIG_SETMASK, &blocked, NULL);

    struct timespec first = {0};
    struct timeval second = {0};
    if (clock_gettime(CLOCK_REALTIME, &first) != 0 || gettimeofday(&second, NULL) != 0)
        return 1;
    if (first.tv_sec == 0 || second.tv_sec < first.tv_sec)
        return 2;
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    return sigismember(&blocked, SIGSEGV) && !sigismember(&blocked, SIGINT) ? 0 : 3;
}
