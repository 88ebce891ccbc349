// SPDX-License-Identifier: GPL-2.0-only
// Leaves it to a watched command to end on a signal, so that the watcher can finish its output.
#pragma once

#include "client/command.hpp"

#include <array>
#include <csignal>

namespace ustack::process {

// One at a time. The command must have been prepared before, and outlive it.
class SignalRelay {
public:
    // `command` may be null.
    explicit SignalRelay(const client::Command *command);
    SignalRelay(const SignalRelay &) = delete;
    SignalRelay &operator=(const SignalRelay &) = delete;
    ~SignalRelay();

    // Whether a signal has come with no command left to take it.
    [[nodiscard]] static bool asked_to_stop();

private:
    static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    std::array<struct sigaction, signals.size()> previous_{};
};

} // namespace ustack::process
