// SPDX-License-Identifier: GPL-2.0-only
// Passes signals on through a pidfd, which cannot reach a later owner of the command's id.
#include "process/signal_relay.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace ustack::process {
namespace {

std::atomic<int> command_fd;
std::atomic<bool> stop;

void relay(int signal, siginfo_t *info, void *) noexcept {
    const int code = errno;
    pollfd ended{.fd = command_fd, .events = POLLIN};
    if (ended.fd < 0 || poll(&ended, 1, 0) > 0)
        stop = true;
    else if (info->si_code != SI_KERNEL) // the terminal signals the command itself
        syscall(SYS_pidfd_send_signal, ended.fd, signal, nullptr, 0);
    errno = code;
}

} // namespace

SignalRelay::SignalRelay(const client::Command *command) {
    command_fd = command ? command->fd() : -1;
    stop = false;
    struct sigaction action{};
    action.sa_sigaction = relay;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (std::size_t i = 0; i < signals.size(); ++i) {
        sigaction(signals[i], nullptr, &previous_[i]);
        if (signals[i] != SIGHUP || previous_[i].sa_handler != SIG_IGN) // as under nohup
            sigaction(signals[i], &action, nullptr);
    }
}

SignalRelay::~SignalRelay() {
    for (std::size_t i = 0; i < signals.size(); ++i)
        sigaction(signals[i], &previous_[i], nullptr);
}

bool SignalRelay::asked_to_stop() {
    return stop;
}

} // namespace ustack::process
