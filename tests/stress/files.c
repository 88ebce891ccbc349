// SPDX-License-Identifier: GPL-2.0-only
// Stacks through files of every kind, and through files that change.
//
// The code is relay(), from two libraries whose tables differ. It needs no relocation, so it runs
// from a plain mapping, which touches none of the tables' pages.
#include "workload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Both builds have all their code within this much of the file.
#define CODE_SIZE (2 * PAGE)
// Long enough for the module to trust a file's time stamps.
#define SETTLING_US 25000

typedef void relay_function(void (*callback)(void));

static struct build {
    const char *path, *bytes;
    size_t size, entry;
} builds[] = {{STAGE "/programs/module/relay_256.so"}, {STAGE "/programs/module/relay_512.so"}};

static __thread relay_function *relay;
static __thread void (*marker)(void);

static void load_builds(void) {
    for (struct build *build = builds; build < builds + 2 && !build->bytes; build++) {
        void *library = dlopen(build->path, RTLD_NOW);
        Dl_info found;

        CHECK(library && dladdr(dlsym(library, "relay"), &found));
        build->entry = (char *)found.dli_saddr - (char *)found.dli_fbase;
        build->bytes = load_file(build->path, &build->size);
        CHECK(dlclose(library) == 0 && build->entry == builds[0].entry);
    }
}

static NOINLINE void call_relay(void) {
    ENTER();
    LINK(own_call, ANY_FRAME);
    relay(marker);
}

static void mark_through(char *code, void (*kind_of_mark)(void)) {
    relay = (relay_function *)(code + builds[0].entry);
    marker = kind_of_mark;
    descend(call_relay);
}

// Closes `file`.
static char *map_code(int file) {
    char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

    CHECK(code != MAP_FAILED && close(file) == 0);
    return code;
}

static void mark_through_file(int file, void (*kind_of_mark)(void)) {
    char *code = map_code(file);

    for (int i = 0; i < 3; i++)
        mark_through(code, kind_of_mark);
    CHECK(munmap(code, CODE_SIZE) == 0);
}

static void write_from(int file, const struct build *build, size_t offset) {
    const size_t size = build->size - offset;

    CHECK(pwrite(file, build->bytes + offset, size, offset) == (ssize_t)size);
}

// Fills in `path`, a template for mkstemp().
static const struct build *install(char *path) {
    const struct build *build = &builds[random_below(2)];
    const int file = mkstemp(path);

    write_from(file, build, 0);
    CHECK(close(file) == 0);
    return build;
}

static void load_and_unload(void) {
    for (int i = 0; i < 4; i++) {
        void *library = dlopen(builds[random_below(2)].path, RTLD_NOW);

        CHECK(library);
        mark_through((char *)dlsym(library, "relay") - builds[0].entry, mark);
        CHECK(dlclose(library) == 0);
    }
}

void libraries(void) {
    load_builds();
    in_threads(3, load_and_unload);
}

// Through the file ARGUMENT, which may be slow or fail.
void one_file(void) {
    load_builds();
    mark_through_file(open(argument, O_RDONLY), mark);
    nap(1000);
}

static void from_a_chroot(const char *path) {
    const pid_t child = fork();

    if (child == 0) {
        const int file = open(path, O_RDONLY);

        CHECK(chroot("/dev") == 0);
        mark_through_file(file, mark);
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
}

static void from_an_execute_only_mapping(const char *path) {
    char *code = map_code(open(path, O_RDONLY));

    CHECK(mprotect(code, CODE_SIZE, PROT_EXEC) == 0);
    mark_through(code, mark);
    CHECK(munmap(code, CODE_SIZE) == 0);
}

// Only where the test has reserved a huge page.
static void from_a_huge_page(const struct build *build) {
    const int file = memfd_create("relay", MFD_HUGETLB);
    struct stat status;

    CHECK(fstat(file, &status) == 0 && ftruncate(file, status.st_blksize) == 0);
    char *code =
        mmap(NULL, status.st_blksize, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED, file, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, build->bytes, build->size);
    __builtin___clear_cache(code, code + CODE_SIZE);
    mark_through(code, mark);
    CHECK(munmap(code, status.st_blksize) == 0 && close(file) == 0);
}

void file_kinds(void) {
    char in_memory[] = "/tmp/relay-XXXXXX", overlaid[] = "/var/relay-XXXXXX";
    const int memory_file = memfd_create("relay", 0);

    load_builds();
    write_from(memory_file, install(in_memory), 0);
    install(overlaid);
    nap(random_below(2) * SETTLING_US);

    mark_through_file(memory_file, mark);
    mark_through_file(open(in_memory, O_RDONLY), mark);
    mark_through_file(open(overlaid, O_RDONLY), mark);
    mark_through_file(open(builds[0].path, O_RDONLY | O_DIRECT), mark);
    from_a_chroot(in_memory);
    from_an_execute_only_mapping(overlaid);
    if (argument)
        from_a_huge_page(&builds[random_below(2)]);

    const int deleted = open(in_memory, O_RDONLY);
    CHECK(unlink(in_memory) == 0 && unlink(overlaid) == 0);
    mark_through_file(deleted, mark);
}

static void rewrite_between_walks(void) {
    char path[] = "/tmp/relay-XXXXXX";
    const struct timespec times[2] = {};

    install(path);
    for (int i = 0; i < 4; i++) {
        const int file = open(path, O_WRONLY);

        write_from(file, &builds[random_below(2)], 0);
        CHECK(futimens(file, times) == 0 && close(file) == 0);
        nap(random_below(SETTLING_US));
        mark_through_file(open(path, O_RDONLY), mark);
    }
    CHECK(unlink(path) == 0);
}

// The size and the modification time stay the same.
void rewrites(void) {
    load_builds();
    in_threads(2, rewrite_between_walks);
}

static struct {
    char path[32];
    const struct build *build;
    bool done;
} victim;

static void *keep_truncating(void *seed) {
    start_thread_sequence((uintptr_t)seed);
    for (int i = 0; i < 4; i++) {
        const size_t size = CODE_SIZE + random_below(victim.build->size - CODE_SIZE);

        nap(random_below(SETTLING_US));
        CHECK(truncate(victim.path, size) == 0);
        nap(random_below(SETTLING_US));
        const int file = open(victim.path, O_WRONLY);
        write_from(file, victim.build, size);
        CHECK(close(file) == 0);
    }
    __atomic_store_n(&victim.done, true, __ATOMIC_RELEASE);
    return NULL;
}

// The tables come and go during the walks. The code stays.
void truncations(void) {
    const uint64_t next_seed = random_below(UINT64_MAX);
    pthread_t thread;

    load_builds();
    victim = (typeof(victim)){.path = "/tmp/relay-XXXXXX"};
    victim.build = install(victim.path);
    char *code = map_code(open(victim.path, O_RDONLY));

    CHECK(pthread_create(&thread, NULL, keep_truncating, (void *)next_seed) == 0);
    while (!__atomic_load_n(&victim.done, __ATOMIC_ACQUIRE))
        mark_through(code, mark_may_stop);
    CHECK(pthread_join(thread, NULL) == 0);
    // How many walks fitted in must not show in the checksum.
    start_thread_sequence(next_seed);
    mark_through(code, mark);
    CHECK(munmap(code, CODE_SIZE) == 0 && unlink(victim.path) == 0);
}

static void *deny_reads(void *group) {
    struct fanotify_event_metadata event;

    while (read((intptr_t)group, &event, sizeof event) == sizeof event) {
        const struct fanotify_response denial = {event.fd, FAN_DENY};

        CHECK(write((intptr_t)group, &denial, sizeof denial) > 0 && close(event.fd) == 0);
    }
    return NULL;
}

// fanotify forbids reading ARGUMENT, a file on a disk. One round only.
void denied_reads(void) {
    const int group = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);
    pthread_t thread;

    load_builds();
    CHECK(fanotify_mark(group, FAN_MARK_ADD, FAN_ACCESS_PERM, AT_FDCWD, argument) == 0);
    CHECK(pthread_create(&thread, NULL, deny_reads, (void *)(intptr_t)group) == 0);
    char *code = map_code(open(argument, O_RDONLY));

    CHECK(madvise(code, CODE_SIZE, MADV_RANDOM) == 0);
    mark_through(code, mark);
    CHECK(fanotify_mark(group, FAN_MARK_FLUSH, 0, AT_FDCWD, NULL) == 0);
    mark_through(code, mark);
}

static __thread int fail_nth, nth;

static NOINLINE void mark_with_a_failure(void) {
    ENTER();

    CHECK(dprintf(fail_nth, "%d", nth) > 0);
    mark();
    CHECK(write(fail_nth, "0", 1) == 1);
}

// Fails each allocation in turn that the first walk through a new file makes.
void failed_allocations(void) {
    load_builds();
    fail_nth = open("/proc/thread-self/fail-nth", O_WRONLY);
    for (nth = 1; nth <= 12; nth++) {
        char path[] = "/tmp/relay-XXXXXX";

        install(path);
        nap(SETTLING_US);
        char *code = map_code(open(path, O_RDONLY));
        mark_through(code, mark_with_a_failure);
        mark_through(code, mark);
        CHECK(munmap(code, CODE_SIZE) == 0 && unlink(path) == 0);
    }
    CHECK(close(fail_nth) == 0);
}

// Walks once through each of ARGUMENT mappings, which all exist at once.
void mapping_crowd(void) {
    const size_t count = strtoul(argument, NULL, 0);
    char **mappings = calloc(count, sizeof(char *));

    load_builds();
    const int files[] = {open(builds[0].path, O_RDONLY), open(builds[1].path, O_RDONLY)};
    CHECK(mappings);
    for (size_t i = 0; i < count; i++)
        mappings[i] = map_code(dup(files[i % 2]));
    for (size_t i = 0; i < count; i++)
        mark_through(mappings[i], mark);
    free((void *)mappings);
}
