// SPDX-License-Identifier: GPL-2.0-only
// Stacks that cross signal frames, or lie in swap.
#include "workload.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEEPEST_NESTING = 2 };

static __thread int nesting;

static NOINLINE void raise_another(void) {
    ENTER();
    LINK(in_libc, ANY_FRAMES);

    if (nesting == DEEPEST_NESTING)
        return;
    nesting++;
    CHECK(raise(random_below(2) ? SIGUSR1 : SIGUSR2) == 0);
    nesting--;
}

static NOINLINE void mark_and_raise(void) {
    ENTER();
    mark();
    raise_another();
}

// s390x builds a different frame for each of these two.
static void plain_handler(int) {
    ENTER();
    descend(mark_and_raise);
}

static void handler_with_information(int, siginfo_t *, void *) {
    ENTER();
    descend(mark_and_raise);
}

static void nest_signals(void) {
    stack_t alternate = {.ss_sp = malloc(64 * PAGE), .ss_size = 64 * PAGE};

    CHECK(sigaltstack(&alternate, NULL) == 0);
    descend(mark_and_raise);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    free(alternate.ss_sp);
}

void signals(void) {
    const struct sigaction plain = {.sa_handler = plain_handler, .sa_flags = SA_NODEFER};
    const struct sigaction informed = {.sa_sigaction = handler_with_information,
                                       .sa_flags = SA_NODEFER | SA_SIGINFO | SA_ONSTACK};

    CHECK(sigaction(SIGUSR1, &plain, NULL) == 0 && sigaction(SIGUSR2, &informed, NULL) == 0);
    in_threads(2, nest_signals);
}

// Except on x86-64, signals return through the vDSO.
void moved_vdso(void) {
    const pid_t child = fork();

    if (child == 0) {
        size_t size;
        void *vdso = find_mapping("[vdso]", &size);
        void *place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        signals();
        // A kernel that seals the vDSO refuses.
        CHECK(mremap(vdso, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place ||
              errno == EPERM);
        signals();
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
}

static NOINLINE void page_out_callers(void) {
    size_t size;
    char *stack = find_mapping("[stack]", &size);
    ENTER();

    // Marking would read the callers' links, and so bring their pages back.
    innermost = NULL;
    CHECK(madvise(stack, size, MADV_PAGEOUT) == 0);
    mark();
}

void swapped_stack(void) {
    descend(page_out_callers);
}
