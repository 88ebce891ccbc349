// SPDX-License-Identifier: GPL-2.0-only
// What the workloads share. Each does one round of seeded work, and exits if anything that it can
// observe goes wrong, such as a call that is interrupted.
#pragma once

#include "claims.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define STAGE "/opt/ustack"
#define PAGE ((size_t)4096)
#define NOINLINE __attribute__((noinline))

#define CHECK(condition) ((condition) ? (void)0 : die(__FILE__, __LINE__, #condition))
_Noreturn void die(const char *file, int line, const char *condition);

// The workload's last argument, if it has one.
extern const char *argument;

// Each thread has a sequence of its own, which goes into the checksum that the program prints.
uint64_t random_below(uint64_t limit);
void start_thread_sequence(uint64_t seed);
bool told_to_stop(void);
// Runs `body` in `count` threads, and waits for them.
void in_threads(unsigned count, void (*body)(void));
// As a shell gives it.
int wait_for(pid_t child);
void nap(unsigned microseconds);
// The first mapping whose line in /proc/self/maps holds `name`.
char *find_mapping(const char *name, size_t *size);
// Whole and writable, in private memory.
char *load_file(const char *path, size_t *size);

struct link {
    uint64_t return_address;
    const struct link *outer;
};
extern __thread const struct link *innermost;
extern struct claims *claims;

static inline void leave_link(const struct link *link) {
    innermost = link->outer;
}

// Adds a frame to the thread's claims until the end of the scope.
#define LINK(name, address)                                                                        \
    const struct link name __attribute__((cleanup(leave_link))) = {address, innermost};            \
    innermost = &(name)
// Starts each function that lies between descend() and a mark.
#define ENTER() LINK(own_link, (uint64_t)__builtin_return_address(0))

// Calls `leaf` below a random chain of frames of several shapes.
void descend(void (*leaf)(void));
void mark(void);
void mark_may_stop(void);

void chains(void);
void sleeps(void);
void signals(void);
void moved_vdso(void);
void swapped_stack(void);
void forks(void);
void departures(void);
void thread_crowd(void);
void wild_stack_pointers(void);
void garbage_stacks(void);
void mutated_tables(void);
void libraries(void);
void one_file(void);
void file_kinds(void);
void rewrites(void);
void truncations(void);
void denied_reads(void);
void failed_allocations(void);
void mapping_crowd(void);
