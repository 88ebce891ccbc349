// SPDX-License-Identifier: GPL-2.0-only
// shares cpu|sleep: splits its time 50/30/20 between three functions. After sleeping, it prints
// the nanoseconds that each really took.
#include <stdio.h>
#include <string.h>
#include <time.h>

#define FUNCTION static __attribute__((noipa))

static int sleeping;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

FUNCTION void spend(long tenths) {
    if (sleeping) {
        nanosleep(&(struct timespec){.tv_nsec = tenths * 100000000}, NULL);
        return;
    }
    for (volatile long left = tenths * 200000; left > 0; left = left - 1) {
    }
}

FUNCTION void fifty(void) {
    spend(5);
}
FUNCTION void thirty(void) {
    spend(3);
}
FUNCTION void twenty(void) {
    spend(2);
}

int main(int count, char **words) {
    void (*const functions[])(void) = {fifty, thirty, twenty};
    long long taken[3] = {0};
    sleeping = count > 1 && strcmp(words[1], "sleep") == 0;
    // Many short rounds, so that a busy host slows all three alike.
    for (int round = 0; sleeping ? round < 2 : round < 40 || clock() < 12 * CLOCKS_PER_SEC;
         ++round) {
        for (int i = 0; i < 3; ++i) {
            taken[i] -= now();
            functions[i]();
            taken[i] += now();
        }
    }
    printf("[%lld, %lld, %lld]\n", taken[0], taken[1], taken[2]);
    return 0;
}
