// SPDX-License-Identifier: GPL-2.0-only
// The kernel's tracers, driven through their files.
#pragma once

#include "client/device.hpp"
#include "support/perf_buffer.hpp"

#include <functional>
#include <linux/perf_event.h>
#include <sched.h>

namespace ustack::test {

constexpr const char *marker_event = "syscalls:sys_enter_getppid";
constexpr const char *python_marker = "import os; os.getppid()";

std::string control(const std::string &name);
std::string tracefs(const std::string &name);
std::string caller();
std::uint64_t statistic(const std::string &name);
ustack_status counters();

// As the shell's > and >> do. 0, or the errno.
int put(const std::string &path, std::string_view contents);
int append(const std::string &path, std::string_view contents);

// Throws unless the command succeeds.
Outcome succeed(const std::vector<std::string> &command);
// The same, with /proc/kallsyms hidden: reading it is most of perf's and trace-cmd's time.
Outcome without_kernel_symbols(std::vector<std::string> command);
std::vector<std::string> split(const std::string &whole, const std::string &separator = "\n");
// What follows " NAME=" in `line`, up to a space.
std::string field(const std::string &line, const std::string &name);
// The result of `body` in a forked process.
int in_child(const std::function<int()> &body);
// Returns once a child is blocked in this system call.
void await_system_call(int pid, long number);

// A descriptor for the calling thread, or else for all of `cpu`; or -errno.
int open_perf_event(perf_event_attr attributes, int cpu = -1);
// A counter of the PMU ustack_request, as BPF programs need it.
perf_event_attr request_counter();

// A stack as `trace` shows it, its parts joined.
struct TracedStack {
    std::string cookie;
    std::string end;
    std::size_t declared_frames = 0;
    std::size_t parts = 0;
    std::vector<std::string> frames;
};

std::vector<TracedStack> stacks_in(const std::string &trace);
std::vector<std::string> lines_with(const std::string &lines, const std::string &part);

// Starts with an empty trace, and leaves every setting as it was at boot.
class Tracing : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    // Enables ustack's events, for this process and its children.
    static void trace_at(const std::string &trigger);
    static std::string trace() { return must(read_file(tracefs("trace"))); }
};

// A test module, loaded until the end of the scope.
class Module {
public:
    explicit Module(std::string name, const std::string &option = "") : name_(std::move(name)) {
        succeed({"modprobe", name_, option});
    }
    Module(const Module &) = delete;
    Module &operator=(const Module &) = delete;
    ~Module() { EXPECT_EQ(run({"rmmod", name_}).status, 0); }

private:
    std::string name_;
};

// Keeps the calling thread on one CPU until the end of the scope.
class Affinity {
public:
    explicit Affinity(int cpu) {
        cpu_set_t one{};
        CPU_SET(cpu, &one);
        EXPECT_EQ(sched_getaffinity(0, sizeof before_, &before_), 0);
        EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    }
    Affinity(const Affinity &) = delete;
    Affinity &operator=(const Affinity &) = delete;
    ~Affinity() { sched_setaffinity(0, sizeof before_, &before_); }

private:
    cpu_set_t before_{};
};

// Writes a file, and puts back what it held at the end of the scope.
class Setting {
public:
    Setting(std::string path, const std::string &value);
    Setting(const Setting &) = delete;
    Setting &operator=(const Setting &) = delete;
    ~Setting() { put(path_, before_); }

private:
    std::string path_;
    std::string before_;
};

} // namespace ustack::test
