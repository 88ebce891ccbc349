// SPDX-License-Identifier: GPL-2.0-only
// The members of structs that mean more than their type says.
#include "syscalls/formats.hpp"
#include "syscalls/hints.hpp"

#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>

namespace ustack::syscalls {
namespace {

namespace f = formats;

constexpr MemberHint hints[] = {
    {"iovec", "iov_base", Shape::bytes, "iov_len"},
    {"user_msghdr", "msg_name", Shape::socket_address, "msg_namelen"},
    {"user_msghdr", "msg_iov", Shape::array, "msg_iovlen"},
    {"user_msghdr",
     "msg_control",
     {Shape::control_messages, {}, {}, "struct cmsghdr"},
     "msg_controllen"},
    {"user_msghdr", "msg_flags", f::message_flags},
    {"mmsghdr", "msg_len", {}, {}, Role::transferred},
    {"cmsghdr", "cmsg_level", f::socket_level},
    {"sockaddr", "sa_family", f::family},
    {"sockaddr_un", "sun_family", f::family},
    {"sockaddr_in", "sin_family", f::family},
    {"sockaddr_in6", "sin6_family", f::family},
    {"sockaddr_nl", "nl_family", f::family},
    {"sockaddr_ll", "sll_family", f::family},

    {"stat", "st_mode", f::file_mode},
    {"statx", "stx_mode", f::file_mode},
    {"statx", "stx_mask", f::statx_mask},
    {"statx", "stx_attributes stx_attributes_mask", f::hex},
    {"statfs", "f_type f_flags", f::hex},
    {"statfs64", "f_type f_flags", f::hex},
    {"open_how", "flags", f::open_flags},
    {"open_how", "mode", f::octal},
    {"open_how", "resolve", f::hex},
    {"flock", "l_type", f::lock_type},
    {"flock", "l_whence", f::whence},
    {"linux_dirent64", "d_type", f::entry_type},
    {"termios", "c_iflag c_oflag c_cflag c_lflag", f::hex},
    {"termios2", "c_iflag c_oflag c_cflag c_lflag", f::hex},
    {"pollfd", "events revents", f::poll_events},
    {"epoll_event", "events", f::epoll_events},
    {"epoll_event", "data", f::hex},
    {"__kernel_timespec", "tv_nsec", f::file_time},

    {"sigaction", "sa_handler", f::signal_handler},
    {"sigaction", "sa_flags", f::action_flags},
    {"sigaltstack", "ss_flags", f::signal_stack_flags},
    {"sigset_argpack", "p", Shape::object},
    {"sigevent", "sigev_signo", f::signal},
    {"sigevent", "sigev_notify", f::notification},
    {"siginfo", "si_signo", f::signal},

    {"rlimit", "rlim_cur rlim_max", f::resource_limit},
    {"rlimit64", "rlim_cur rlim_max", f::resource_limit},
    {"clone_args", "flags", f::clone_flags},
    {"clone_args", "pidfd child_tid parent_tid stack tls set_tid", f::address},
    {"clone_args", "exit_signal", f::signal},
    {"sched_attr", "size", {}, {}, Role::own_size},
    {"sched_attr", "sched_policy", f::scheduling_policy},
    {"perf_event_attr", "size", {}, {}, Role::own_size},
    {"__user_cap_header_struct", "version", f::hex},
    {"__user_cap_data_struct", "effective permitted inheritable", f::hex},
};

using Use = IgnoredMembers::Use;

bool always(const Use &) {
    return true;
}

bool on_input(const Use &use) {
    return !use.after;
}

// F_GETLK sets l_pid if it finds a lock, and the F_OFD_ commands fail unless it is 0.
bool lock_has_no_owner(const Use &use) {
    const auto command = static_cast<int>(use.arguments[1]);
    return use.after ? use.selector == F_UNLCK
                     : command == F_GETLK || command == F_SETLK || command == F_SETLKW;
}

constexpr IgnoredMembers ignored[] = {
    {"flock", "l_pid", lock_has_no_owner, "l_type"},
    {"pollfd", "revents", on_input},
    {"user_msghdr", "msg_flags", on_input},
    {"mmsghdr", "msg_len", on_input},
    {"sockaddr_in", "__pad", always},
    {"sockaddr_nl", "nl_pad", always},
    {"sockaddr_ll", "sll_hatype sll_pkttype", on_input},
    {"__kernel_timespec", "tv_sec",
     [](const Use &use) { return use.selector == UTIME_NOW || use.selector == UTIME_OMIT; },
     "tv_nsec"},
    {"sigaction", "sa_restorer", [](const Use &use) { return (use.selector & f::restorer) == 0; },
     "sa_flags"},
    {"sigaltstack", "ss_sp ss_size",
     [](const Use &use) { return (use.selector & SS_DISABLE) != 0; }, "ss_flags"},
    {"sigevent", "sigev_value sigev_signo",
     [](const Use &use) { return use.selector == SIGEV_NONE; }, "sigev_notify"},
    {"sigevent", "_sigev_un", [](const Use &use) { return use.selector != SIGEV_THREAD_ID; },
     "sigev_notify"},
};

} // namespace

std::span<const IgnoredMembers> ignored_members() {
    return ignored;
}

std::span<const MemberHint> member_hints() {
    return hints;
}

} // namespace ustack::syscalls
