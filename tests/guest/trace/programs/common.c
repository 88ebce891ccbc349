// SPDX-License-Identifier: GPL-2.0-only
// common FOLDER: makes many common system calls, with arguments that are worth decoding.
#include "chain.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) require((long)(call) != -1, #call)
#define MUST_FAIL(call) require((long)(call) == -1, #call)

static char buffer[512];
static struct iovec words[] = {{"one ", 4}, {"two", 3}};
static struct iovec rooms[] = {{buffer, 5}, {buffer + 100, 50}};

static void use_files(void) {
    struct stat status;
    struct statx extended;
    struct statfs system;
    const int file = open("file", O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    MUST(file);
    MUST(write(file, "a\tb\"c\\\0\x7f\xff\n", 10));
    MUST(writev(file, words, 2));
    MUST(pwrite(file, "far", 3, 40));
    MUST(lseek(file, 2, SEEK_SET));
    MUST(read(file, buffer, 6));
    MUST(readv(file, rooms, 2));
    MUST(pread(file, buffer, 100, 38));
    MUST(ftruncate(file, 4096));
    MUST(fchmod(file, 0604));
    MUST(fchown(file, 12, 34));
    MUST(flock(file, LOCK_EX | LOCK_NB));
    MUST(fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = 3, .l_len = 9}));
    MUST(fcntl(file, F_GETFL));
    MUST(fsync(file));
    MUST(utimensat(AT_FDCWD, "file", (struct timespec[]){{100, 200}, {300, 400}}, 0));
    MUST(fstat(file, &status));
    MUST(fstatat(AT_FDCWD, "file", &status, AT_SYMLINK_NOFOLLOW));
    MUST(statx(AT_FDCWD, "file", 0, STATX_BASIC_STATS, &extended));
    MUST(statfs(".", &system));
    MUST(dup3(file, 40, O_CLOEXEC));
    MUST(close(dup(file)));
}

static void use_paths(void) {
    MUST(mkdirat(AT_FDCWD, "folder", 0750));
    MUST(symlinkat("../file", AT_FDCWD, "folder/link"));
    MUST(readlinkat(AT_FDCWD, "folder/link", buffer, sizeof buffer));
    MUST(linkat(AT_FDCWD, "file", AT_FDCWD, "twin", 0));
    MUST(renameat2(AT_FDCWD, "twin", AT_FDCWD, "folder/twin", RENAME_NOREPLACE));
    MUST(getdents64(open("folder", O_RDONLY | O_DIRECTORY), buffer, sizeof buffer));
    MUST(unlinkat(AT_FDCWD, "folder/twin", 0));
    MUST_FAIL(unlinkat(AT_FDCWD, "folder", AT_REMOVEDIR));
    MUST_FAIL(faccessat(AT_FDCWD, "missing", R_OK | W_OK, 0));
    require(getcwd(buffer, sizeof buffer) != NULL, "getcwd");
    umask(027);
}

static void wait_for_descriptors(void) {
    int ends[2];
    int waiting;
    fd_set readable;
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 0x1122334455}};
    MUST(pipe2(ends, O_NONBLOCK));
    MUST(write(ends[1], "ready", 5));
    MUST(ioctl(ends[0], FIONREAD, &waiting));
    MUST(ppoll((struct pollfd[]){{ends[0], POLLIN}, {ends[1], POLLOUT}}, 2, NULL, NULL));
    FD_ZERO(&readable);
    FD_SET(ends[0], &readable);
    MUST(syscall(SYS_pselect6, ends[0] + 1, &readable, NULL, NULL, NULL, NULL));
    const int poller = epoll_create1(EPOLL_CLOEXEC);
    MUST(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event));
    MUST(epoll_pwait(poller, &event, 1, 1000, NULL));
    MUST(eventfd(7, EFD_SEMAPHORE));
}

static void use_internet_sockets(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int option = 1;
    const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP);
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    MUST(setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &option, sizeof option));
    MUST(bind(server, generic, size));
    MUST(listen(server, 5));
    MUST(getsockname(server, generic, &size));
    MUST(connect(client, generic, size));
    const int accepted = accept4(server, generic, &size, SOCK_CLOEXEC);
    MUST(getpeername(client, generic, &size));
    MUST(sendto(client, "request", 7, MSG_NOSIGNAL, NULL, 0));
    MUST(recvfrom(accepted, buffer, 100, 0, NULL, NULL));
    size = sizeof option;
    MUST(getsockopt(client, SOL_SOCKET, SO_SNDBUF, &option, &size));
    MUST(shutdown(client, SHUT_WR));
}

static void use_local_sockets(void) {
    int pair[2];
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = words,
                             .msg_iovlen = 2,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    const struct sockaddr_un name = {AF_UNIX, "socket"};
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    MUST(bind(pair[0], (const struct sockaddr *)&name, sizeof name));
    memcpy(CMSG_DATA(&control.header), &pair[0], sizeof(int));
    MUST(sendmsg(pair[0], &message, MSG_DONTWAIT));
    message.msg_iov = rooms;
    MUST(recvmsg(pair[1], &message, MSG_CMSG_CLOEXEC));
}

static void handle(int signal) {
    (void)signal;
}

static void use_signals(void) {
    static char stack[1 << 16];
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
    sigset_t blocked;
    siginfo_t info;
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, SIGTERM);
    MUST(sigaction(SIGUSR2, &action, NULL));
    MUST(sigaction(SIGUSR2, NULL, &action));
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGCHLD);
    MUST(sigprocmask(SIG_BLOCK, &blocked, NULL));
    MUST(kill(getpid(), SIGUSR1));
    MUST(sigpending(&blocked));
    MUST(sigtimedwait(&blocked, &info, &(struct timespec){1, 2}));
    MUST(tgkill(getpid(), gettid(), 0));
}

static void use_time(void) {
    struct timespec now;
    struct timeval day;
    struct itimerval interval = {{100, 5}, {200, 6}};
    struct itimerspec timer = {{1, 2}, {300, 4}};
    // The C library would ask the vDSO.
    MUST(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now));
    MUST(syscall(SYS_clock_getres, CLOCK_REALTIME, &now));
    MUST(syscall(SYS_gettimeofday, &day, NULL));
    MUST(syscall(SYS_nanosleep, &(struct timespec){0, 1000}, NULL));
    MUST(clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){0, 2000}, NULL));
    MUST(setitimer(ITIMER_REAL, &interval, NULL));
    MUST(getitimer(ITIMER_REAL, &interval));
    const int clock = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK);
    MUST(timerfd_settime(clock, 0, &timer, NULL));
    MUST(timerfd_gettime(clock, &timer));
}

static void use_memory(void) {
    const size_t size = 1 << 16;
    void *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, open("file", O_RDWR), 0);
    MUST(area);
    MUST(msync(area, size, MS_ASYNC));
    MUST(mprotect(area, size, PROT_READ));
    MUST(madvise(area, size, MADV_RANDOM));
    area = mremap(area, size, 2 * size, MREMAP_MAYMOVE);
    MUST(munmap(area, 2 * size));
    MUST(memfd_create("scratch", MFD_CLOEXEC));
    MUST(syscall(SYS_getrandom, buffer, 8, GRND_NONBLOCK));
}

static void use_processes(void) {
    struct utsname names;
    struct sysinfo system;
    struct rusage usage;
    struct rlimit limit;
    cpu_set_t processors;
    uid_t users[3];
    int status;
    MUST(uname(&names));
    MUST(sysinfo(&system));
    MUST(getrusage(RUSAGE_SELF, &usage));
    MUST(prlimit(0, RLIMIT_NOFILE, &(struct rlimit){100, 200}, &limit));
    MUST(sched_getaffinity(0, sizeof processors, &processors));
    MUST(setpriority(PRIO_PROCESS, 0, 1));
    MUST(getresuid(&users[0], &users[1], &users[2]));
    MUST(prctl(PR_SET_NAME, "renamed"));
    struct clone_args plain = {.exit_signal = SIGCHLD};
    const pid_t child = (pid_t)syscall(SYS_clone3, &plain, sizeof plain);
    if (child == 0)
        _exit(3);
    MUST(wait4(child, &status, 0, &usage));
}

int main(int argc, char **argv) {
    require(argc == 2 && chdir(argv[1]) == 0, "usage");
    use_files();
    use_paths();
    wait_for_descriptors();
    use_internet_sockets();
    use_local_sockets();
    use_signals();
    use_time();
    use_memory();
    use_processes();
    return 0;
}
