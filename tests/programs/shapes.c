// SPDX-License-Identifier: GPL-2.0-only
// Frames that only assembly makes, and code that has no tables. Usage: shapes SCENARIO
#include "chain.h"
#include "machine/machine.h"

#include <alloca.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Called back from assembly, which records no return address of its own.
REAL static void called_back(const char *name, const struct chain *up) {
    FRAME_AFTER("?", up);
    // Saves the registers that SFrame does not track, and changes them.
#if defined(__x86_64__)
    __asm__ volatile("xor %%ebx, %%ebx" : : : "rbx");
#elif defined(__s390x__)
    __asm__ volatile("lghi %%r13, 0" : : : "r13");
#endif
    probe(name, &here);
}

static void *map(size_t size, int protection) {
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

static char *copy_code(const char *start, size_t size) {
    char *copy = memcpy(map(size, PROT_READ | PROT_WRITE | PROT_EXEC), start, size);
    __builtin___clear_cache(copy, copy + size);
    return copy;
}

// As programs do to get their text onto huge pages.
static void replace_text_with_copy(const char *address) {
    const size_t page = getpagesize();
    char *start = (char *)((uintptr_t)address & -page);
    require(mremap(copy_code(start, page), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
                start,
            "mremap");
}

static caller *find_caller(const char *name) {
    const char *framed = (const char *)call_with_frame_pointer;
    if (strcmp(name, "jit") == 0)
        return (caller *)copy_code(framed, call_with_frame_pointer_end - framed);
    if (strcmp(name, "huge_text") == 0) {
        replace_text_with_copy(framed);
        return call_with_frame_pointer;
    }
    static const struct {
        const char *name;
        caller *function;
    } callers[] = {
        {"hole", call_from_hole},
        {"cfa_in_register", call_with_cfa_in_register},
        {"odd_expression", call_with_odd_expression},
        {"looping_expression", call_with_looping_expression},
        {"oversized_fde", call_with_oversized_fde},
        {"marked_frame", call_with_marked_frame},
        {"pushed_pointer", call_with_pushed_pointer},
    };
    for (size_t i = 0; i < sizeof callers / sizeof *callers; ++i) {
        if (strcmp(name, callers[i].name) == 0)
            return callers[i].function;
    }
    return NULL;
}

static void *untouched;

// Its CFA rests on the frame pointer, which the frames below must therefore get right.
REAL static void trigger(const char *name, const struct chain *up) {
    FRAME(up);
    KEEP(alloca(strlen(name)));
    const struct chain in_assembly = {NULL, "", &here};
    announce(name, &in_assembly);
    if (strcmp(name, "unmapped_sp") == 0)
        trigger_with_sp((void *)0x1000);
    else if (strcmp(name, "kernel_sp") == 0)
        trigger_with_sp((void *)-0x1000);
    else if (strcmp(name, "guard_sp") == 0)
        trigger_with_sp(map(4096, PROT_NONE));
    else if (strcmp(name, "zeroed_stack") == 0)
        trigger_with_sp(memset(map(4096, PROT_READ | PROT_WRITE), 0, 4096));
    else if (strcmp(name, "untouched_sp") == 0)
        trigger_with_sp(untouched = map(4096, PROT_READ));
    else if (strcmp(name, "cycle") == 0)
        trigger_in_cycle();
    else if (strcmp(name, "second_epilogue") == 0)
        trigger_in_second_epilogue();
    else
        trigger_with_return_address_parked();
}

int main(int argc, char **argv) {
    FIRST_FRAME();
    require(argc >= 2, "usage");
    caller *through = find_caller(argv[1]);
    // It lies above the frame that moves to it.
    _Alignas(16) char stack[64 << 10];
    if (strcmp(argv[1], "higher_stack") == 0)
        call_on_stack(argv[1], &here, called_back, stack + sizeof stack);
    else if (through)
        through(argv[1], &here, called_back);
    else
        trigger(argv[1], &here);
    unsigned char resident = 0;
    if (argc > 2)
        require(mincore(untouched, 1, &resident) == 0 && resident == 0, "the page is untouched");
    return 0;
}
