// SPDX-License-Identifier: GPL-2.0-only
// The kernel's tracers, driven through their files.
#include "tracing.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ustack::test {
namespace {

int write_once(const std::string &path, std::string_view contents, int flags) {
    const Result<Fd> file = open_file(path, O_WRONLY | flags);
    if (!file)
        return file.error().code;
    return write(file->get(), contents.data(), contents.size()) < 0 ? errno : 0;
}

} // namespace

std::string control(const std::string &name) {
    return "/sys/kernel/ustack/" + name;
}

std::string tracefs(const std::string &name) {
    return "/sys/kernel/tracing/" + name;
}

std::string caller() {
    return staged("programs/tracers/caller");
}

std::uint64_t statistic(const std::string &name) {
    return std::stoull(must(read_file(control("stats/" + name))));
}

ustack_status counters() {
    return must(client::module_status());
}

int put(const std::string &path, std::string_view contents) {
    return write_once(path, contents, O_TRUNC);
}

int append(const std::string &path, std::string_view contents) {
    return write_once(path, contents, O_APPEND);
}

Outcome succeed(const std::vector<std::string> &command) {
    Outcome outcome = run(command);
    if (outcome.status != 0)
        throw std::runtime_error(command[0] + " failed: " + outcome.err);
    return outcome;
}

Outcome without_kernel_symbols(std::vector<std::string> command) {
    const char *script = R"(mount --bind /proc/version /proc/kallsyms && exec "$@")";
    command.insert(command.begin(), {"unshare", "-m", "sh", "-c", script, "sh"});
    return succeed(command);
}

std::vector<std::string> split(const std::string &whole, const std::string &separator) {
    std::vector<std::string> pieces;
    for (std::size_t start = 0; start < whole.size();) {
        const std::size_t end = std::min(whole.find(separator, start), whole.size());
        pieces.push_back(whole.substr(start, end - start));
        start = end + separator.size();
    }
    return pieces;
}

std::string field(const std::string &line, const std::string &name) {
    const std::size_t label = (" " + line).rfind(" " + name + "=");
    if (label == std::string::npos)
        throw std::runtime_error("no " + name + " in: " + line);
    const std::size_t start = label + name.size() + 1;
    return line.substr(start, line.find_first_of(" \n", start) - start);
}

int in_child(const std::function<int()> &body) {
    const int pid = fork();
    if (pid == 0)
        _exit(body());
    int status = 0;
    return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void await_system_call(int pid, long number) {
    while (!is_blocked_in(pid, number))
        sched_yield();
}

int open_perf_event(perf_event_attr attributes, int cpu) {
    attributes.size = sizeof attributes;
    const long fd =
        syscall(SYS_perf_event_open, &attributes, cpu < 0 ? 0 : -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : static_cast<int>(fd);
}

perf_event_attr request_counter() {
    perf_event_attr attributes{};
    attributes.type =
        std::stoul(must(read_file("/sys/bus/event_source/devices/ustack_request/type")));
    attributes.pinned = 1;
    return attributes;
}

std::vector<TracedStack> stacks_in(const std::string &trace) {
    std::vector<TracedStack> stacks;
    for (const std::string &line : split(trace)) {
        if (line.starts_with(" => ") && !stacks.empty()) {
            stacks.back().frames.push_back(line.substr(4));
        } else if (line.contains(" ustack_stack: ")) {
            if (stacks.empty() || stacks.back().cookie != field(line, "cookie"))
                stacks.push_back(
                    {field(line, "cookie"), field(line, "end"), std::stoul(field(line, "frames"))});
            ++stacks.back().parts;
        }
    }
    return stacks;
}

std::vector<std::string> lines_with(const std::string &lines, const std::string &part) {
    std::vector<std::string> found = split(lines);
    std::erase_if(found, [&](const std::string &line) { return !line.contains(part); });
    return found;
}

void Tracing::SetUp() {
    ASSERT_EQ(put(tracefs("tracing_on"), "1"), 0);
    ASSERT_EQ(put(tracefs("trace"), "\n"), 0);
}

void Tracing::TearDown() {
    EXPECT_EQ(put(control("triggers"), "\n"), 0);
    EXPECT_EQ(put(control("pids"), "\n"), 0);
    EXPECT_EQ(put(control("max_depth"), "1024"), 0);
    EXPECT_EQ(put(tracefs("events/ustack/enable"), "0"), 0);
    EXPECT_EQ(put(tracefs("tracing_on"), "1"), 0);
}

void Tracing::trace_at(const std::string &trigger) {
    ASSERT_EQ(put(control("pids"), std::to_string(getpid())), 0);
    ASSERT_EQ(put(tracefs("events/ustack/enable"), "1"), 0);
    ASSERT_EQ(put(control("triggers"), trigger), 0) << must(read_file(control("error")));
}

Setting::Setting(std::string path, const std::string &value)
    : path_(std::move(path)), before_(must(read_file(path_))) {
    if (put(path_, value) != 0)
        throw std::runtime_error("cannot write " + path_);
}

} // namespace ustack::test
