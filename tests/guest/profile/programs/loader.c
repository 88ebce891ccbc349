// SPDX-License-Identifier: GPL-2.0-only
// Calls getppid once from code that is hard to name, then ends the recording and stays alive
// until it has been read.
//   loader replace LIBRARY OTHER  from a library, after renaming OTHER over it
//   loader copy LIBRARY           from a library whose code is now an anonymous copy
//   loader jit                    from generated code, which it lists in perf-PID.map
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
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

static char *anonymous_code(const void *from, size_t size) {
    char *code =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, from, size);
    __builtin___clear_cache(code, code + size);
    return code;
}

static pid_t call_generated_code(void) {
    char *code = anonymous_code(stub, sizeof stub);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx generated stub\n", (unsigned long)code, sizeof stub);
    fclose(map);
    return ((pid_t (*)(void))code)();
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
    kill(count > 2 ? call_library(words[2], words[3]) : call_generated_code(), SIGTERM);
    return pause();
}
