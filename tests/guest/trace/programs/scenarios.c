// SPDX-License-Identifier: GPL-2.0-only
// scenarios NAME: says "ready", waits for a key or the end of its input, and plays one scenario.
#include "chain.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { nr_threads = 3, page = 4096, flood_size = 20000 };

static pthread_barrier_t start;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void wait_for_go(void) {
    puts("ready");
    fflush(stdout);
    getchar();
}

static void timers(void) {
    signal(SIGALRM, SIG_IGN);
    wait_for_go();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

REAL static void *in_thread(void *path) {
    FIRST_FRAME();
    pthread_barrier_wait(&start);
    pthread_mutex_lock(&turn);
    announce(path, &here);
    system_call(SYS_chdir, (long)path, 0, 0);
    pthread_mutex_unlock(&turn);
    return NULL;
}

static void threads(void) {
    static char *const paths[nr_threads] = {"/first", "/second", "/third"};
    pthread_t ids[nr_threads];
    pthread_barrier_init(&start, NULL, nr_threads + 1);
    for (int i = 0; i < nr_threads; i++)
        pthread_create(&ids[i], NULL, in_thread, paths[i]);
    wait_for_go();
    pthread_barrier_wait(&start);
    for (int i = 0; i < nr_threads; i++)
        pthread_join(ids[i], NULL);
}

// The same text, in a page that is cached but not mapped.
static const char *cold_string(const char *text) {
    const int file = open("/proc/self/exe", O_RDONLY);
    const off_t size = lseek(file, 0, SEEK_END);
    char *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    const char *found = memmem(image, size, text, strlen(text) + 1);
    require(found != NULL && madvise(image, size, MADV_DONTNEED) == 0, "cold_string");
    return found;
}

static void cold(void) {
    system_call(SYS_chdir, (long)cold_string("/not/mapped"), 0, 0);

    // A private copy in the mapping keeps the tracer from taking its other pages from the cache.
    const int file = memfd_create("cold", 0);
    require(pwrite(file, "/read/late", 11, page) == 11, "pwrite");
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    pages[0] = 1;
    madvise(pages + page, page, MADV_DONTNEED);
    system_call(SYS_chdir, (long)(pages + page), 0, 0);

    // The call fails before it looks at the buffer, so the page must stay as it is.
    unsigned char resident = 1;
    char *untouched = mmap(NULL, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    system_call(SYS_write, -1, (long)untouched, 4);
    require(mincore(untouched, page, &resident) == 0 && !resident, "the tracer mapped a page");
}

static void pointers(void) {
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 'x', page);
    munmap(pages + page, page);
    system_call(SYS_chdir, 0, 0, 0);
    system_call(SYS_chdir, 0x10, 0, 0);
    system_call(SYS_chdir, (long)(pages + page - 3), 0, 0);
    system_call(SYS_chdir, (long)"/\033[2J\n\xff\"", 0, 0);
    system_call(SYS_write, -1, (long)pages, 100);
    system_call(SYS_write, -1, (long)pages, -1);
}

// Each limit on what is copied: a call just within it, and one just past it. No two parts share a
// byte, or the copy of one would do for the other.
static void large(void) {
    // With its name, its array and its control data, a message of five parts takes eight pieces.
    enum { most_items = 1024, most_messages = 4096 / 8, parts_each = 5, quarter = 1 << 16 };
    static char bytes[4][quarter];
    static struct iovec parts[most_messages + 1][parts_each];
    static struct mmsghdr messages[most_messages + 1];

    memset(bytes, 'x', sizeof bytes);
    for (int i = 0; i <= most_messages; i++) {
        for (int part = 0; part < parts_each; part++)
            parts[i][part] = (struct iovec){&bytes[0][i * parts_each + part], 1};
        messages[i].msg_hdr = (struct msghdr){.msg_iov = parts[i], .msg_iovlen = parts_each};
    }
    system_call(SYS_writev, -1, (long)parts, most_items);
    system_call(SYS_writev, -1, (long)parts, most_items + 1);
    system_call(SYS_sendmmsg, -1, (long)messages, most_messages);
    system_call(SYS_sendmmsg, -1, (long)messages, most_messages + 1);

    // The array and the pieces' headers count too.
    for (int spare = 64; spare >= 0; spare -= 64) {
        for (int i = 0; i < 4; i++)
            parts[0][i] = (struct iovec){bytes[i], quarter - spare};
        system_call(SYS_writev, -1, (long)parts, 4);
    }
}

static void floods(void) {
    wait_for_go();
    for (int i = 0; i < flood_size; i++)
        system_call(SYS_getppid, 0, 0, 0);
    wait_for_go();
    system_call(SYS_chdir, (long)"/after", 0, 0);
}

static void forks(void) {
    if (fork() == 0)
        _exit((int)-system_call(SYS_chdir, (long)"/child", 0, 0));
    wait(NULL);
    system_call(SYS_chdir, (long)"/parent", 0, 0);
    exit(7);
}

static void is_killed(void) {
    raise(SIGTERM);
}

#ifdef __x86_64__
// This is getppid in the 32-bit table, and semget in the 64-bit one.
static void uses_32_bits(void) {
    long number = 64;
    __asm__ volatile("int $0x80" : "+a"(number) : : "memory");
}
#endif

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {
        {"timers", timers},
        {"threads", threads},
        {"cold", cold},
        {"pointers", pointers},
        {"large", large},
        {"floods", floods},
        {"forks", forks},
        {"is_killed", is_killed},
#ifdef __x86_64__
        {"uses_32_bits", uses_32_bits},
#endif
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].play();
            return 0;
        }
    }
    return 2;
}
