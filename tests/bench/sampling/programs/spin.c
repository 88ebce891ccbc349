// SPDX-License-Identifier: GPL-2.0-only
// spin FRAMES ROUNDS THREADS MAPPINGS: loops at a fixed depth, and prints the CPU time it took.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

// The loop's own, run()'s, and libc's two below that.
enum { other_frames = 4, most_threads = 1000 };

static long frames, rounds;
static atomic_long total_time;

static long cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (now.tv_sec * 1000000000) + now.tv_nsec;
}

__attribute__((noipa)) static void loop(long count) {
    for (long i = 0; i < count; i++)
        __asm__ volatile("");
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noipa)) static void descend(long depth, long count) {
    if (depth > 1)
        descend(depth - 1, count);
    else
        loop(count);
    __asm__ volatile("");
}

static void *run(void *unused) {
    // The first samples build tables; that has a benchmark of its own.
    descend(frames - other_frames, 200000);
    const long start = cpu_time();
    descend(frames - other_frames, rounds);
    total_time += cpu_time() - start;
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 5)
        return 2;
    const long nr_threads = strtol(argv[3], NULL, 10);
    pthread_t threads[most_threads];

    frames = strtol(argv[1], NULL, 10);
    rounds = strtol(argv[2], NULL, 10) / nr_threads;
    // Neighbours differ, so that the kernel does not merge them.
    for (long i = strtol(argv[4], NULL, 10); i > 0; i--)
        (void)mmap(NULL, 1, PROT_EXEC | (i % 2 ? PROT_READ : 0), MAP_PRIVATE | MAP_ANONYMOUS, -1,
                   0);
    for (long i = 0; i < nr_threads; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (long i = 0; i < nr_threads; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)total_time);
    return 0;
}
