// SPDX-License-Identifier: GPL-2.0-only
// Runs a process on a terminal of its own.
#include "support/background.hpp"

#include <csignal>
#include <pty.h>
#include <sys/wait.h>
#include <termios.h>

namespace ustack::test {

void wait_until(const std::function<bool()> &condition) {
    for (int attempt = 0; !condition(); ++attempt) {
        if (attempt == 6000)
            throw std::runtime_error("waited in vain");
        usleep(20'000);
    }
}

Background::Background(const std::vector<std::string> &command) {
    std::vector<char *> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string &word : command)
        arguments.push_back(const_cast<char *>(word.c_str()));
    arguments.push_back(nullptr);
    int terminal = -1;
    pid_ = forkpty(&terminal, nullptr, nullptr, nullptr);
    if (pid_ < 0)
        throw std::system_error(errno, std::generic_category(), "forkpty");
    if (pid_ == 0) {
        termios mode{};
        tcgetattr(STDIN_FILENO, &mode);
        mode.c_lflag &= ~(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
        std::signal(SIGINT, SIG_DFL);
        execvp(arguments[0], arguments.data());
        _exit(127);
    }
    terminal_ = Fd(terminal);
    fcntl(terminal, F_SETFD, FD_CLOEXEC);
}

Background::~Background() {
    if (pid_ != 0) {
        kill(-pid_, SIGKILL);
        kill(pid_, SIGKILL);
        wait();
    }
}

void Background::type(std::string_view keys) {
    must(write_all(terminal_.get(), keys, "terminal"));
}

bool Background::read_more() {
    char bytes[512];
    const ssize_t count = read(terminal_.get(), bytes, sizeof bytes);
    if (count > 0)
        unread_.append(bytes, static_cast<std::size_t>(count));
    return count > 0;
}

std::string Background::rest() {
    while (read_more()) {
    }
    return std::exchange(unread_, {});
}

std::string Background::expect(std::string_view wanted) {
    while (!unread_.contains(wanted)) {
        if (!read_more())
            throw std::runtime_error(text("expected '{}' after '{}'", wanted, unread_));
    }
    std::string seen = unread_.substr(0, unread_.find(wanted) + wanted.size());
    unread_.erase(0, seen.size());
    return seen;
}

void Background::wait_until_asleep(int awake) const {
    const auto is_awake = [](const std::filesystem::directory_entry &thread) {
        return !read_file(thread.path() / "status").value_or("").contains("State:\tS");
    };
    // A thread on its way into a sleep may be blocked on something else for a moment.
    int quiet = 0;
    wait_until([&] {
        std::filesystem::directory_iterator threads(text("/proc/{}/task", pid_));
        quiet = std::ranges::count_if(threads, is_awake) == awake ? quiet + 1 : 0;
        return quiet == 2;
    });
}

int Background::wait() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

} // namespace ustack::test
