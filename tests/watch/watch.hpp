// SPDX-License-Identifier: GPL-2.0-only
// A test that traces its own calls of getppid(), and what it needs around that.
#pragma once

#include "client/device.hpp"
#include "client/session.hpp"
#include "support/test.hpp"

#include <functional>
#include <sys/ioctl.h>

namespace ustack::test {

constexpr const char *marker_event = "syscalls:sys_enter_getppid";

// Makes the system call that marker_event reports.
void marker();

// Adds a trigger on every program that the calling thread starts from now on.
void follow_programs(client::Session &session, client::Trigger trigger);
void follow_programs(client::Session &session, const std::string &trigger);

// A session with triggers on the calling thread.
class Watch {
public:
    explicit Watch(const client::SessionOptions &options = {},
                   const std::vector<std::string> &triggers = {marker_event});

    // Adds what the ring holds to the members below.
    void read();
    // The stack of the one marker() that `action` calls.
    client::Stack stack_of(const std::function<void()> &action);

    client::Session session;
    std::vector<client::Event> events;
    std::vector<client::Stack> stacks;
    client::Lost lost;
};

// A loaded copy of library/relay.c.
class Relay {
public:
    explicit Relay(const std::string &path);
    Relay(const Relay &) = delete;
    Relay &operator=(const Relay &) = delete;
    ~Relay();

    // Calls marker() from within the library.
    void operator()() const { function_(marker); }
    // The library's frame in `stack`.
    [[nodiscard]] const client::Frame &frame_in(const client::Stack &stack) const;

    static std::string build(int frame_size);
    // Copies a build to `path`, in place, and waits until the module would cache its tables.
    static void install(int frame_size, const std::string &path);

private:
    void *handle_;
    void (*function_)(void (*)());
};

// Sets a module parameter until the end of the scope.
class Parameter {
public:
    Parameter(const std::string &name, std::uint64_t value);
    Parameter(const Parameter &) = delete;
    Parameter &operator=(const Parameter &) = delete;
    ~Parameter();

private:
    std::string path_;
    std::string before_;
};

// A tmpfs on a folder that it makes, detached at the end of the scope if it is still there.
class TemporaryMount {
public:
    explicit TemporaryMount(std::string path);
    TemporaryMount(const TemporaryMount &) = delete;
    TemporaryMount &operator=(const TemporaryMount &) = delete;
    ~TemporaryMount();

    [[nodiscard]] const std::string &path() const { return path_; }

private:
    std::string path_;
};

// A forked process that is killed at the end of the scope, if it has not ended.
class Child {
public:
    explicit Child(const std::function<int()> &body);
    Child(const Child &) = delete;
    Child &operator=(const Child &) = delete;
    ~Child();

    [[nodiscard]] int pid() const { return pid_; }
    // As a shell gives it.
    int wait();
    void wait_until_in_state(char state) const;

private:
    int pid_;
};

inline ustack_status counters() {
    return must(client::module_status());
}

// 0 or the errno.
template <typename Argument>
int control(int fd, unsigned long request, Argument argument) {
    return ioctl(fd, request, &argument) < 0 ? errno : 0;
}

} // namespace ustack::test
