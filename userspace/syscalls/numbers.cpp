// SPDX-License-Identifier: GPL-2.0-only
// The tables of system calls.
#include "syscalls/numbers.hpp"

#include <asm/unistd.h>
#include <linux/net.h>

namespace ustack::syscalls {

std::span<const CallNumber> call_numbers() {
    static constexpr CallNumber numbers[] = {
#include "call_numbers.inc"
    };
    return numbers;
}

std::span<const SocketCall> socket_calls() {
#ifdef __NR_socketcall
    static constexpr SocketCall calls[] = {
        {"socket", SYS_SOCKET, 3},
        {"bind", SYS_BIND, 3},
        {"connect", SYS_CONNECT, 3},
        {"listen", SYS_LISTEN, 2},
        {"accept", SYS_ACCEPT, 3, "accept4"},
        {"getsockname", SYS_GETSOCKNAME, 3},
        {"getpeername", SYS_GETPEERNAME, 3},
        {"socketpair", SYS_SOCKETPAIR, 4},
        {"send", SYS_SEND, 4, "sendto"},
        {"recv", SYS_RECV, 4, "recvfrom"},
        {"sendto", SYS_SENDTO, 6},
        {"recvfrom", SYS_RECVFROM, 6},
        {"shutdown", SYS_SHUTDOWN, 2},
        {"setsockopt", SYS_SETSOCKOPT, 5},
        {"getsockopt", SYS_GETSOCKOPT, 5},
        {"sendmsg", SYS_SENDMSG, 3},
        {"recvmsg", SYS_RECVMSG, 3},
        {"accept4", SYS_ACCEPT4, 4},
        {"recvmmsg", SYS_RECVMMSG, 5},
        {"sendmmsg", SYS_SENDMMSG, 4},
    };
    return calls;
#else
    return {};
#endif
}

} // namespace ustack::syscalls
