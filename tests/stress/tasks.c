// SPDX-License-Identifier: GPL-2.0-only
// Tasks that come, sleep and go in every way.
#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/wait.h>
#include <unistd.h>

// No signal handler has to run for these calls to fail with EINTR: a spurious wake-up is enough.
static NOINLINE void sleep_in_fragile_calls(void) {
    const struct timespec moment = {.tv_nsec = 1000000};
    const int poller = epoll_create1(0);
    const int semaphore = semget(IPC_PRIVATE, 1, 0600);
    struct sembuf take = {.sem_op = -1};
    struct epoll_event event;
    sigset_t none;
    ENTER();

    sigemptyset(&none);
    mark();
    CHECK(epoll_wait(poller, &event, 1, 1) == 0);
    CHECK(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
    CHECK(semtimedop(semaphore, &take, 1, &moment) < 0 && errno == EAGAIN);
    CHECK(semctl(semaphore, 0, IPC_RMID) == 0 && close(poller) == 0);
}

static void sleep_below_a_chain(void) {
    descend(sleep_in_fragile_calls);
}

// Stopping a sleeper makes the kernel restart its call, on s390x by way of the vDSO.
static void restart_a_sleep(void) {
    const pid_t child = fork();
    siginfo_t info;

    if (child == 0) {
        nap(20000);
        descend(mark);
        _exit(0);
    }
    nap(random_below(10000));
    CHECK(kill(child, SIGSTOP) == 0);
    CHECK(waitid(P_PID, child, &info, WSTOPPED | WEXITED | WNOWAIT) == 0);
    CHECK(kill(child, SIGCONT) == 0 && wait_for(child) == 0);
}

void sleeps(void) {
    in_threads(3, sleep_below_a_chain);
    restart_a_sleep();
}

static NOINLINE void fork_a_few(void) {
    pid_t children[3];
    ENTER();

    for (int i = 0; i < 3; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            descend(mark);
            _exit(i);
        }
    }
    for (int i = 0; i < 3; i++)
        CHECK(wait_for(children[i]) == i);
}

void forks(void) {
    descend(fork_a_few);
}

// The new program forks, as inherited triggers must survive both.
static void exec_and_fork(void) {
    CHECK(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) == STDOUT_FILENO);
    execl("/proc/thread-self/exe", "workload", "forks", "1", "1", NULL);
    CHECK(!"execl");
}

static void *keep_marking(void *unused) {
    for (;;)
        descend(mark_may_stop);
    return unused;
}

static void start_doomed_threads(void) {
    pthread_t thread;

    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&thread, NULL, keep_marking, NULL) == 0);
    nap(random_below(2000));
}

static void exec_from_a_second_thread(void) {
    start_doomed_threads();
    in_threads(1, exec_and_fork);
}

static void exit_among_threads(void) {
    start_doomed_threads();
    _exit(7);
}

static void die_among_threads(void) {
    start_doomed_threads();
    kill(getpid(), SIGKILL);
}

static int in_child(void (*body)(void)) {
    const pid_t child = fork();

    if (child == 0)
        descend(body);
    return wait_for(child);
}

static NOINLINE int vfork_and_exec(void) {
    const pid_t child = vfork();

    if (child == 0)
        exec_and_fork();
    return wait_for(child);
}

void departures(void) {
    descend(mark);
    CHECK(in_child(exec_from_a_second_thread) == 0);
    CHECK(in_child(exit_among_threads) == 7);
    CHECK(in_child(die_among_threads) == 128 + SIGKILL);
    CHECK(vfork_and_exec() == 0);
}

static pthread_barrier_t everyone;

static void join_the_crowd(void) {
    mark();
    pthread_barrier_wait(&everyone);
}

// All of ARGUMENT threads are asleep in futex() at once.
void thread_crowd(void) {
    const unsigned count = strtoul(argument, NULL, 0);

    CHECK(pthread_barrier_init(&everyone, NULL, count) == 0);
    in_threads(count, join_the_crowd);
}
