// SPDX-License-Identifier: GPL-2.0-only
// Forks a command, holds it, and collects its status.
#include "client/command.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace ustack::client {
namespace {

constexpr int not_run_status = 127;
constexpr int signal_status_base = 128;

// Only async-signal-safe calls: the parent may have threads.
[[noreturn]] void run_child(int channel, char *const *arguments, CommandOptions options) {
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
        _exit(not_run_status);
    if (!options.output_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execvp(arguments[0], arguments);
    const int code = errno;
    send(channel, &code, sizeof code, MSG_NOSIGNAL);
    _exit(not_run_status);
}

} // namespace

Result<Command> Command::prepare(const std::vector<std::string> &arguments,
                                 CommandOptions options) {
    if (arguments.empty())
        return fail("no command given");
    std::vector<char *> pointers;
    pointers.reserve(arguments.size() + 1);
    for (const std::string &argument : arguments)
        pointers.push_back(const_cast<char *>(argument.c_str()));
    pointers.push_back(nullptr);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno("cannot start {}", arguments[0]);
    Fd channel(ends[0]);
    const Fd childs_end(ends[1]);
    const pid_t pid = fork();
    if (pid < 0)
        return fail_errno("cannot start {}", arguments[0]);
    if (pid == 0) {
        close(channel.get());
        run_child(childs_end.get(), pointers.data(), options);
    }

    Command command;
    command.name_ = arguments[0];
    command.pid_ = pid;
    command.channel_ = std::move(channel);
    command.process_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    if (!command.process_)
        return fail_errno("cannot watch {}", arguments[0]);
    return command;
}

Command::~Command() {
    if (!channel_ || started_)
        return;
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

Result<> Command::start() {
    if (send(channel_.get(), "", 1, MSG_NOSIGNAL) != 1)
        return fail_errno("cannot start {}", name_);
    started_ = true;
    return {};
}

Result<> Command::wait_for_exec() {
    // A successful execve closes the child's end.
    int code = 0;
    if (TEMP_FAILURE_RETRY(recv(channel_.get(), &code, sizeof code, MSG_PEEK)) == sizeof code)
        USTACK_TRY(wait());
    return {};
}

Result<> Command::send_signal(int signal) const {
    if (syscall(SYS_pidfd_send_signal, process_.get(), signal, nullptr, 0) != 0)
        return fail_errno("cannot signal {}", name_);
    return {};
}

Result<int> Command::wait() {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) < 0)
        return fail_errno("cannot wait for {}", name_);
    return outcome(status);
}

Result<int> Command::outcome(int wait_status) const {
    int code = 0;
    if (recv(channel_.get(), &code, sizeof code, MSG_DONTWAIT | MSG_PEEK) == sizeof code)
        return fail_with_code(code, text("cannot run {}", name_));
    return WIFSIGNALED(wait_status) ? signal_status_base + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

} // namespace ustack::client
