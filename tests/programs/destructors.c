// SPDX-License-Identifier: GPL-2.0-only
// Runs a function as a library's C++ destructors run: below __do_global_dtors_aux().
#include "chain.h"

extern void *__dso_handle;
int __cxa_atexit(void (*function)(void *), void *argument, void *library);

REAL static void destroy(void *argument) {
    FIRST_FRAME();
    probe(argument, &here);
}

// Any earlier, and exit() would call it itself.
__attribute__((destructor)) static void register_late(void) {
    __cxa_atexit(destroy, "destructor", __dso_handle);
}

int main(void) {
    return 0;
}
