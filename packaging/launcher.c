// SPDX-License-Identifier: GPL-2.0-only
// bin/ustack in the bundle: runs ustack on the bundle's own C library, whichever the system has, or
// none. A shell would change the environment that the traced command inherits.
#define _GNU_SOURCE
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FAILURE = 2, OWN_WORDS = 4 };

static char *below(const char *folder, const char *name) {
    char *path;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        err(FAILURE, "cannot make a path");
    return path;
}

int main(int count, char **arguments) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        err(FAILURE, "cannot read /proc/self/exe");
    char *lib = below(dirname(dirname(self)), "lib");

    char *words[OWN_WORDS + count];
    words[0] = below(lib, "ld.so");
    words[1] = "--library-path";
    words[2] = lib;
    words[3] = below(lib, "ustack");
    memcpy(words + OWN_WORDS, arguments + 1, count * sizeof *arguments);
    execv(words[0], words);
    err(FAILURE, "cannot run %s", words[0]);
}
