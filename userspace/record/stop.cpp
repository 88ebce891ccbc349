// SPDX-License-Identifier: GPL-2.0-only
// Waits on the session, the signals and the processes at once.
#include "record/stop.hpp"

#include <unistd.h>

namespace ustack::record {
namespace {

bool is_ignored(int signal) {
    struct sigaction action{};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

} // namespace

Stop::Stop() {
    sigemptyset(&stopping_);
    sigaddset(&stopping_, SIGINT);
    sigaddset(&stopping_, SIGTERM);
    if (!is_ignored(SIGHUP)) // as under nohup
        sigaddset(&stopping_, SIGHUP);
    sigprocmask(SIG_BLOCK, &stopping_, &previous_);
    // A file size limit or a closed pipe is then a failed write, like a full disk.
    (void)std::signal(SIGXFSZ, SIG_IGN);
    (void)std::signal(SIGPIPE, SIG_IGN);
}

Stop::~Stop() {
    // A second Ctrl-C during the clean-up has nothing left to stop.
    const timespec now{};
    while (sigtimedwait(&stopping_, nullptr, &now) > 0) {
    }
    sigprocmask(SIG_SETMASK, &previous_, nullptr);
}

Result<> Stop::watch(int session, const client::Command *command, std::span<const Fd> processes) {
    signals_ = Fd(signalfd(-1, &stopping_, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_)
        return fail_errno("cannot watch for signals");
    for (const int fd : {session, signals_.get(), command ? command->fd() : -1})
        watched_.push_back({.fd = fd, .events = POLLIN});
    for (const Fd &process : processes)
        watched_.push_back({.fd = process.get(), .events = POLLIN});
    running_ = processes.size();
    return {};
}

Result<bool> Stop::wait(int timeout_ms) {
    if (TEMP_FAILURE_RETRY(poll(watched_.data(), watched_.size(), timeout_ms)) < 0)
        return fail_errno("cannot wait for samples");
    if (watched_[signal_slot].revents != 0 &&
        read(signals_.get(), &received_, sizeof received_) > 0)
        return true;
    for (pollfd &process : std::span(watched_).subspan(first_process_slot)) {
        if (process.revents != 0) {
            process.fd = -1;
            processes_ended_ = --running_ == 0;
        }
    }
    return processes_ended_ || watched_[command_slot].revents != 0;
}

void Stop::pass_on(const client::Command &command) const {
    // With -p, the command only set a duration.
    const auto signal = processes_ended_ ? SIGTERM : static_cast<int>(received_.ssi_signo);
    // The terminal has sent its Ctrl-C to the command too.
    if (signal == 0 || (signal == SIGINT && received_.ssi_code == SI_KERNEL))
        return;
    // A shell starts background jobs with SIGINT ignored. The command may have ended already.
    std::ignore = command.send_signal(is_ignored(signal) ? SIGTERM : signal);
}

} // namespace ustack::record
