// SPDX-License-Identifier: GPL-2.0-only
// A test that traces its own calls of getppid(), and what it needs around that.
#include "watch.hpp"

#include <csignal>
#include <dlfcn.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace ustack::test {

using namespace std::chrono_literals;

void marker() {
    syscall(SYS_getppid);
}

void follow_programs(client::Session &session, client::Trigger trigger) {
    // perf lets a parent and child with the same events swap them. The first child's execve would
    // then spend the original, and later children would miss theirs. So the parent gets one more.
    must(session.add(must(client::parse_trigger("alignment-faults"))));
    must(session.add(trigger.follow_command(gettid())));
}

void follow_programs(client::Session &session, const std::string &trigger) {
    follow_programs(session, must(client::parse_trigger(trigger)));
}

Watch::Watch(const client::SessionOptions &options, const std::vector<std::string> &triggers)
    : session(must(client::Session::open(options))) {
    for (const std::string &trigger : triggers)
        must(session.add(must(client::parse_trigger(trigger))));
}

void Watch::read() {
    must(session.read({.event = [&](const client::Event &event) { events.push_back(event); },
                       .stack = [&](const client::Stack &stack) { stacks.push_back(stack); },
                       .lost =
                           [&](const client::Lost &more) {
                               lost.events += more.events;
                               lost.stacks += more.stacks;
                           }}));
}

client::Stack Watch::stack_of(const std::function<void()> &action) {
    read();
    stacks.clear();
    action();
    read();
    if (stacks.size() != 1)
        throw std::runtime_error(text("{} stacks in place of one", stacks.size()));
    return stacks.front();
}

Relay::Relay(const std::string &path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
    if (handle_ == nullptr)
        throw std::runtime_error("cannot load " + path);
    function_ = reinterpret_cast<decltype(function_)>(dlsym(handle_, "relay"));
    // Brings its code into memory.
    function_([] {});
}

Relay::~Relay() {
    dlclose(handle_);
}

const client::Frame &Relay::frame_in(const client::Stack &stack) const {
    constexpr std::uint64_t longest_function = 256;
    for (const client::Frame &frame : stack.frames) {
        if (std::to_underlying(frame.address) - reinterpret_cast<std::uint64_t>(function_) <
            longest_function)
            return frame;
    }
    throw std::runtime_error("the stack does not reach the library");
}

std::string Relay::build(int frame_size) {
    return staged(text("programs/module/relay_{}.so", frame_size));
}

void Relay::install(int frame_size, const std::string &path) {
    must(write_file(path, must(read_file(build(frame_size)))));
    // A file counts as still changing for two ticks.
    std::this_thread::sleep_for(50ms);
}

Parameter::Parameter(const std::string &name, std::uint64_t value)
    : path_("/sys/module/ustack/parameters/" + name), before_(must(read_file(path_))) {
    must(write_file(path_, std::to_string(value)));
}

Parameter::~Parameter() {
    EXPECT_TRUE(write_file(path_, before_));
}

TemporaryMount::TemporaryMount(std::string path) : path_(std::move(path)) {
    std::filesystem::create_directory(path_);
    EXPECT_EQ(mount("none", path_.c_str(), "tmpfs", 0, nullptr), 0);
}

TemporaryMount::~TemporaryMount() {
    umount2(path_.c_str(), MNT_DETACH);
}

Child::Child(const std::function<int()> &body) : pid_(fork()) {
    if (pid_ != 0)
        return;
    try {
        _exit(body());
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        _exit(EXIT_FAILURE);
    }
}

Child::~Child() {
    if (pid_ > 0) {
        kill(pid_, SIGKILL);
        wait();
    }
}

int Child::wait() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void Child::wait_until_in_state(char state) const {
    const std::string wanted = text(") {} ", state);
    while (!must(read_file(text("/proc/{}/stat", pid_))).contains(wanted))
        std::this_thread::sleep_for(5ms);
}

} // namespace ustack::test
