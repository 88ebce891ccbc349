// SPDX-License-Identifier: GPL-2.0-only
// A command that waits, before its execve, until triggers are attached to it.
#pragma once

#include "base/file.hpp"

#include <vector>

namespace ustack::client {

struct CommandOptions {
    // Keeps the caller's standard output free, as for JSON.
    bool output_to_stderr = false;
};

class Command {
public:
    // Forks. The child gets the signal mask and dispositions in force now. arguments[0] is
    // looked for in PATH.
    [[nodiscard]] static Result<Command> prepare(const std::vector<std::string> &arguments,
                                                 CommandOptions options = {});
    Command(Command &&other) noexcept = default;
    Command &operator=(Command &&) = delete;
    // A command that was never started ends without running. One that was runs on.
    ~Command();

    [[nodiscard]] int pid() const { return pid_; }
    // Becomes readable when the command has ended.
    [[nodiscard]] int fd() const { return process_.get(); }

    // Lets the execve go ahead, and returns at once.
    [[nodiscard]] Result<> start();
    // After start(), waits until the execve has succeeded, or fails as wait() would.
    [[nodiscard]] Result<> wait_for_exec();
    [[nodiscard]] Result<> send_signal(int signal) const;
    // Waits for the end. Gives the status as a shell would, 128 + N after signal N, or an error
    // with its errno if the execve failed.
    [[nodiscard]] Result<int> wait();
    // The same, for a caller that has collected the waitpid() status itself.
    [[nodiscard]] Result<int> outcome(int wait_status) const;

private:
    Command() = default;

    std::string name_;
    int pid_ = 0;
    Fd process_;
    // Carries the go-ahead one way, and a failed execve's errno the other.
    Fd channel_;
    bool started_ = false;
};

} // namespace ustack::client
