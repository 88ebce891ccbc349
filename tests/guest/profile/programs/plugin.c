// SPDX-License-Identifier: GPL-2.0-only
// A library that calls back from a function named by the build.

static __attribute__((noipa)) int CALLER(int (*back)(void)) {
    return back() + 1;
}

int enter(int (*back)(void)) {
    return CALLER(back) + 1;
}
