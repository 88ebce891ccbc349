// SPDX-License-Identifier: GPL-2.0-only
// duktape MILLISECONDS SCRIPT: evaluates the script again and again, for that much CPU time.
#include <duktape.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: duktape MILLISECONDS SCRIPT\n", stderr);
        return 2;
    }
    const clock_t limit = strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
    duk_context *context = duk_create_heap_default();
    while (clock() < limit) {
        if (duk_peval_string(context, argv[2]) != 0) {
            fprintf(stderr, "%s\n", duk_safe_to_string(context, -1));
            return 1;
        }
        duk_pop(context);
    }
    duk_destroy_heap(context);
    return 0;
}
