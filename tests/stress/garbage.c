// SPDX-License-Identifier: GPL-2.0-only
// Stack pointers, stacks and tables that make no sense. Nothing is claimed of these walks but that
// they end, and that the program notices none of them.
#include "workload.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_WORDS = 2048, WALKS = 16 };

// Makes a system call with the stack pointer at `sp`. Its table finds the caller in sp[1].
void call_with_stack(const void *sp, long number);
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".type call_with_stack, @function\n"
        "call_with_stack:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "mov %rsi, %rax\n"
        "xchg %rdi, %rsp\n"
        ".cfi_def_cfa_offset 16\n"
        "syscall\n"
        "nop\n"
        "xchg %rdi, %rsp\n"
        ".cfi_def_cfa_offset 8\n"
        "ret\n"
#elif defined(__s390x__)
        "lgr %r1, %r3\n"
        "lgr %r4, %r15\n"
        "lgr %r15, %r2\n"
        ".cfi_def_cfa_offset 320\n"
        ".cfi_offset 14, -312\n"
        "svc 0\n"
        "nopr\n"
        "lgr %r15, %r4\n"
        ".cfi_def_cfa_offset 160\n"
        ".cfi_restore 14\n"
        "br %r14\n"
#else
        "mov x8, x1\n"
        "mov x2, sp\n"
        "mov sp, x0\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset 29, -16\n"
        ".cfi_offset 30, -8\n"
        "svc 0\n"
        "nop\n"
        "mov sp, x2\n"
        ".cfi_def_cfa_offset 0\n"
        ".cfi_restore 29\n"
        ".cfi_restore 30\n"
        "ret\n"
#endif
        ".cfi_endproc\n"
        ".size call_with_stack, . - call_with_stack\n"
        ".popsection\n");

static void walk_from(const void *sp) {
    call_with_stack(sp, SYS_getppid);
}

static char *map_pages(size_t count, int protection, int flags) {
    char *pages = mmap(NULL, count * PAGE, protection, flags | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

static void in_userfaultfd_page(int sharing) {
    char *page = map_pages(1, PROT_READ | PROT_WRITE, sharing);
    const int handler = syscall(SYS_userfaultfd, O_NONBLOCK);
    struct uffdio_register range = {.range = {(uintptr_t)page, PAGE},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    struct uffd_msg message;

    CHECK(ioctl(handler, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    CHECK(ioctl(handler, UFFDIO_REGISTER, &range) == 0);
    walk_from(page);
    CHECK(read(handler, &message, sizeof message) < 0 && errno == EAGAIN);
    CHECK(close(handler) == 0 && munmap(page, PAGE) == 0);
}

static void below_the_stack(void) {
    size_t before, after;
    const char *stack = find_mapping("[stack]", &before);

    walk_from(stack - PAGE);
    find_mapping("[stack]", &after);
    CHECK(after == before);
}

// The guest's own emulated devices. Those of s390x have none that can be mapped.
static void in_device_registers(void) {
    glob_t found;

    if (glob("/sys/bus/pci/devices/*/resource[0-5]", 0, NULL, &found) != 0)
        return;
    for (char **path = found.gl_pathv; *path; path++) {
        const int file = open(*path, O_RDONLY);
        void *registers = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);

        CHECK(close(file) == 0);
        if (registers == MAP_FAILED)
            continue;
        walk_from(registers);
        CHECK(munmap(registers, PAGE) == 0);
        break;
    }
    globfree(&found);
}

void wild_stack_pointers(void) {
    char *guard = map_pages(1, PROT_NONE, MAP_PRIVATE);
    size_t size;

    descend(mark);
    in_userfaultfd_page(MAP_PRIVATE);
    in_userfaultfd_page(MAP_SHARED);
    below_the_stack();
    walk_from(guard);
    CHECK(munmap(guard, PAGE) == 0);
    walk_from(guard);
    walk_from(find_mapping("[vvar]", &size));
    in_device_registers();
    walk_from(NULL);
    walk_from((void *)-16);
    walk_from((void *)0xffffffff81000000);
    walk_from((void *)(1ULL << 63));
}

static uint64_t trampoline;

static void note_trampoline(int) {
    trampoline = (uint64_t)__builtin_return_address(0);
}

// Most words lead into the code, or back into the stack, so that walks go far and in circles.
static void walk_garbage(const char *code, size_t code_size) {
    static _Alignas(16) uint64_t words[STACK_WORDS];

    CHECK(trampoline || (signal(SIGURG, note_trampoline) != SIG_ERR && raise(SIGURG) == 0));
    for (int i = 0; i < STACK_WORDS; i++) {
        const uint64_t kind = random_below(16);

        if (kind < 11)
            words[i] = (uint64_t)code + (random_below(code_size) & ~1ULL);
        else if (kind < 14)
            words[i] = (uint64_t)&words[random_below(STACK_WORDS)];
        else
            words[i] = kind == 14 ? trampoline : random_below(UINT64_MAX) << random_below(32);
    }
    for (int i = 0; i < WALKS; i++)
        walk_from(&words[2 * random_below(STACK_WORDS / 2)]);

    // Signal frames may lead anywhere: these two lead to each other.
    for (int i = 0; i < STACK_WORDS; i++)
        words[i] = random_below(2) ? trampoline : (uint64_t)&words[2 * random_below(4)];
    for (int i = 0; i < WALKS; i++)
        walk_from(&words[2 * i]);
}

void garbage_stacks(void) {
    descend(mark);
    walk_garbage((const char *)((uintptr_t)printf - 16 * PAGE), 64 * PAGE);
}

static void mutate(char *bytes, size_t size, uint64_t changes) {
    static const char edges[] = {0, 1, 0x0f, 0x7f, (char)0x80, (char)0xff};

    while (changes--) {
        // Half of them go near the start, where the headers are.
        char *byte = bytes + random_below(random_below(2) && size > 64 ? 64 : size);

        *byte = (char)(random_below(2) ? (uint64_t)edges[random_below(sizeof edges)]
                                       : random_below(256));
    }
}

// Spoils the tables of an ELF file, and now and then its headers. Returns its code's place.
static Elf64_Shdr mutate_file(char *bytes) {
    const Elf64_Ehdr header = *(Elf64_Ehdr *)bytes;
    const Elf64_Shdr *sections = (Elf64_Shdr *)(bytes + header.e_shoff);
    const char *names = bytes + sections[header.e_shstrndx].sh_offset;
    Elf64_Shdr code = {};

    for (const Elf64_Shdr *section = sections; section < sections + header.e_shnum; section++) {
        const char *name = names + section->sh_name;

        if (strcmp(name, ".text") == 0)
            code = *section;
        if ((strstr(name, "frame") || section->sh_type == SHT_NOTE) && random_below(2))
            mutate(bytes + section->sh_offset, section->sh_size,
                   1 + random_below(section->sh_size / 64 + 1));
    }
    if (random_below(4) == 0)
        mutate(bytes + header.e_phoff, (size_t)header.e_phnum * header.e_phentsize, 8);
    if (random_below(8) == 0)
        mutate(bytes, sizeof header, 2);
    return code;
}

// The copy is mapped as code but never run, so any damage will do.
void mutated_tables(void) {
    char path[] = "/tmp/mutated-XXXXXX";
    Dl_info libc;
    size_t size;

    CHECK(dladdr(getppid, &libc));
    char *bytes = load_file(random_below(4) ? "/proc/self/exe" : libc.dli_fname, &size);
    const Elf64_Shdr code = mutate_file(bytes);
    const int file = mkstemp(path);

    CHECK(write(file, bytes, size) == (ssize_t)size && close(file) == 0);
    const int reopened = open(path, O_RDONLY);
    char *mapped = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, reopened, 0);

    CHECK(mapped != MAP_FAILED);
    // A new file is read directly; only a settled one gets flat tables.
    walk_garbage(mapped + code.sh_offset, code.sh_size);
    nap(25000);
    walk_garbage(mapped + code.sh_offset, code.sh_size);
    descend(mark);
    CHECK(munmap(mapped, size) == 0 && munmap(bytes, size) == 0);
    CHECK(close(reopened) == 0 && unlink(path) == 0);
}
