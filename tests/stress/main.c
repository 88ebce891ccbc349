// SPDX-License-Identifier: GPL-2.0-only
// workload NAME SEED ROUNDS [ARGUMENT]: prints a checksum that depends on nothing else.
// With 0 rounds it runs until it is told to stop, and prints nothing.
#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKLOAD(function) {#function, function}

static const struct {
    const char *name;
    void (*round)(void);
} workloads[] = {
    WORKLOAD(chains),         WORKLOAD(sleeps),         WORKLOAD(signals),
    WORKLOAD(moved_vdso),     WORKLOAD(swapped_stack),  WORKLOAD(forks),
    WORKLOAD(departures),     WORKLOAD(thread_crowd),   WORKLOAD(wild_stack_pointers),
    WORKLOAD(garbage_stacks), WORKLOAD(mutated_tables), WORKLOAD(libraries),
    WORKLOAD(one_file),       WORKLOAD(file_kinds),     WORKLOAD(rewrites),
    WORKLOAD(truncations),    WORKLOAD(denied_reads),   WORKLOAD(failed_allocations),
    WORKLOAD(mapping_crowd),
};

const char *argument;
struct claims *claims;
static __thread uint64_t sequence;

void die(const char *file, int line, const char *condition) {
    dprintf(STDERR_FILENO, "%s:%d: %s (errno: %m)\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

void start_thread_sequence(uint64_t seed) {
    sequence = seed;
}

uint64_t random_below(uint64_t limit) {
    sequence = sequence * 6364136223846793005U + 1442695040888963407U;
    return (sequence >> 24) % limit;
}

bool told_to_stop(void) {
    return __atomic_load_n(&claims->stop, __ATOMIC_RELAXED);
}

struct thread {
    pthread_t handle;
    void (*body)(void);
    uint64_t sequence;
};

static void *run_thread(void *pointer) {
    struct thread *thread = pointer;

    sequence = thread->sequence;
    thread->body();
    thread->sequence = sequence;
    return NULL;
}

void in_threads(unsigned count, void (*body)(void)) {
    struct thread *threads = calloc(count, sizeof *threads);
    pthread_attr_t attributes;

    CHECK(threads && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 128 * PAGE) == 0);
    for (struct thread *thread = threads; thread < threads + count; thread++) {
        *thread = (struct thread){.body = body, .sequence = random_below(UINT64_MAX)};
        CHECK(pthread_create(&thread->handle, &attributes, run_thread, thread) == 0);
    }
    for (struct thread *thread = threads; thread < threads + count; thread++) {
        CHECK(pthread_join(thread->handle, NULL) == 0);
        sequence += thread->sequence;
    }
    free(threads);
}

int wait_for(pid_t child) {
    int status;

    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void nap(unsigned microseconds) {
    CHECK(usleep(microseconds) == 0);
}

char *find_mapping(const char *name, size_t *size) {
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512], *rest;

    CHECK(maps);
    do
        CHECK(fgets(line, sizeof line, maps));
    while (!strstr(line, name));
    CHECK(fclose(maps) == 0);

    const uintptr_t start = strtoull(line, &rest, 16);
    *size = strtoull(rest + 1, NULL, 16) - start;
    return (char *)start;
}

char *load_file(const char *path, size_t *size) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);

    *size = lseek(file, 0, SEEK_END);
    char *bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    CHECK(bytes != MAP_FAILED && close(file) == 0);
    return bytes;
}

int main(int count, char **words) {
    CHECK(count == 4 || count == 5);
    const uint64_t rounds = strtoull(words[3], NULL, 0);
    const int file = open(CLAIMS_PATH, O_RDWR | O_CLOEXEC);

    sequence = strtoull(words[2], NULL, 0);
    argument = words[4];
    claims = mmap(NULL, sizeof *claims, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(claims != MAP_FAILED && close(file) == 0);

    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(workloads[i].name, words[1]) != 0)
            continue;
        for (uint64_t round = 0; rounds ? round < rounds : !told_to_stop(); round++)
            workloads[i].round();
        if (rounds)
            printf("%" PRIx64 "\n", sequence);
        return EXIT_SUCCESS;
    }
    errno = EINVAL;
    die(__FILE__, __LINE__, words[1]);
}
