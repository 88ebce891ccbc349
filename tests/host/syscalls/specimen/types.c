// SPDX-License-Identifier: GPL-2.0-only
// Stands in for a kernel's BTF: a type with every kind of member, and some that calls really take.
#include <asm/siginfo.h>
#include <asm/signal.h>
#include <linux/fcntl.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/poll.h>
#include <linux/sched/types.h>
#include <linux/uio.h>
#include <linux/un.h>

enum colour { RED = 1, BLUE = -2 };
enum state { IDLE, BUSY };

struct machine {
    int number;
    enum state whole, bits : 2;
    struct {
        enum state inner;
    } nested[1];
};

struct point {
    short x;
    long y;
};

struct specimen {
    unsigned char first;
    unsigned low : 3, unset : 2;
    int negative : 7;
    unsigned long wide : 41;
    enum colour colour, unnamed;
    struct {
        struct point blank, deep;
    } nested;
    struct point points[2];
    char name[8];
    union {
        int as_int;
    };
    __be16 port;
};

// The tests read this as the traced program's memory.
const struct specimen specimen = {
    .low = 5,
    .negative = -3,
    .wide = 0x10000000001,
    .colour = BLUE,
    .unnamed = 9,
    .nested.deep.y = 7,
    .points[1].x = -1,
    .name = "a\nb",
    .as_int = 4,
    .port = __constant_htons(8080),
};

// The kernel keeps these to itself.
struct sockaddr {
    unsigned short sa_family;
    char sa_data[14];
};

struct user_msghdr {
    void *msg_name;
    int msg_namelen;
    struct iovec *msg_iov;
    unsigned long msg_iovlen;
    void *msg_control;
    unsigned long msg_controllen;
    unsigned msg_flags;
};

struct mmsghdr {
    struct user_msghdr msg_hdr;
    unsigned msg_len;
};

struct cmsghdr {
    unsigned long cmsg_len;
    int cmsg_level, cmsg_type;
};

struct linux_dirent64 {
    unsigned long d_ino;
    long d_off;
    unsigned short d_reclen;
    unsigned char d_type;
    char d_name[];
};

// BTF leaves out the types that nothing uses.
struct {
    siginfo_t information;
    sigset_t signals;
    struct cmsghdr control;
    struct flock lock;
    struct machine machine;
    struct mmsghdr messages;
    struct sigevent notification;
    stack_t signal_stack;
    struct pollfd descriptors;
    struct sched_attr scheduling;
    struct sockaddr any;
    struct sockaddr_in internet;
    struct sockaddr_in6 internet6;
    struct sockaddr_un local;
    struct linux_dirent64 entry;
} used;
