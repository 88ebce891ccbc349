// SPDX-License-Identifier: GPL-2.0-only
// Indirect calls, tail calls and returns, built to go through GCC's thunks against branch
// speculation. Has no C library; for single-stepping.
#include "chain.h"

typedef int operation(int);

REAL static int twice(int number) {
    return 2 * number;
}

REAL static int by_tail_call(operation *apply, int number) {
    return apply(number + 1);
}

REAL static int by_call(operation *apply, int number) {
    return apply(by_tail_call(apply, number)) + 1;
}

int main(void) {
    return by_call(twice, 1) == 9 ? 0 : 1;
}
