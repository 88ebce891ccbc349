// SPDX-License-Identifier: GPL-2.0-only
// Calls getppid once from code that is hard to name.
//   loader replace LIBRARY OTHER  from a library, after renaming OTHER over it
//   loader copy LIBRARY           from a library whose code is now an anonymous copy
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *anonymous_code(const void *from, size_t size) {
    char *code =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, from, size);
    __builtin___clear_cache(code, code + size);
    return code;
}

static pid_t call_library(const char *path, const char *other) {
    int (*enter)(int (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "enter");
    const size_t size = getpagesize();
    char *page = (char *)((uintptr_t)enter & -size);
    if (other != NULL)
        rename(other, path);
    else
        mremap(anonymous_code(page, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page);
    return enter(getppid) - 2;
}

int main(int count, char **words) {
    return count < 3 || call_library(words[2], words[3]) <= 0;
}
