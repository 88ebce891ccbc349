// SPDX-License-Identifier: GPL-2.0-only
// The control files: what they take, what they refuse, and from whom.
#include "support/lacks.hpp"
#include "tracing.hpp"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace ustack::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using Control = Tracing;

std::string contents(const std::string &name) {
    return must(read_file(control(name)));
}

// The errno of `action` for root, who owns all the files, with only these capabilities.
int with_capabilities(std::uint64_t capabilities, const std::function<int()> &action) {
    return in_child([&] {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        const auto low = static_cast<std::uint32_t>(capabilities);
        const auto high = static_cast<std::uint32_t>(capabilities >> 32);
        std::array<__user_cap_data_struct, 2> sets{{{low, low, 0}, {high, high, 0}}};
        return syscall(SYS_capset, &header, sets.data()) == 0 ? action() : 255;
    });
}

TEST_F(Control, ReplacesAppendsAndRemovesAsSetEventDoes) {
    const std::string triggers = control("triggers");
    ASSERT_EQ(put(triggers, "sched:sched_switch, sched/sched_wakeup\r\n"), 0);
    ASSERT_EQ(append(triggers, "sched:sched_process_exit sched:sched_switch\n"), 0);
    ASSERT_EQ(append(triggers, "!sched:sched_wakeup\n"), 0);
    EXPECT_EQ(contents("triggers"), "sched:sched_switch\nsched:sched_process_exit\n");
    ASSERT_EQ(put(triggers, "sched:sched_wakeup\n"), 0);
    EXPECT_EQ(contents("triggers"), "sched:sched_wakeup\n");
    succeed({"bash", "-c", R"(printf 'kmem:kfree\nkmem:kmalloc\n' >)" + triggers});
    EXPECT_EQ(contents("triggers"), "kmem:kfree\nkmem:kmalloc\n");
}

TEST_F(Control, RefusesBadWritesSaysWhyAndChangesNothing) {
    struct Case {
        std::string file, written;
        int error;
        std::string reason;
    };
    const std::vector<Case> cases = {
        {"triggers", "sched:nothing", ENOENT, "sched:nothing: no such event"},
        // The write itself frees memory, so this trigger would fire if it were ever in force.
        {"triggers", "kmem:kfree no:thing", ENOENT, "no:thing: no such event"},
        {"triggers", "!sched:sched_wakeup", ENOENT, "is not a trigger"},
        {"triggers", "ftrace:function", ENOENT, "no such event"},
        {"triggers", "sched_switch", EINVAL, "'sched_switch' is not one SYSTEM:EVENT"},
        {"triggers", "sched:", EINVAL, "SYSTEM:EVENT"},
        {"triggers", "!", EINVAL, "SYSTEM:EVENT"},
        {"triggers", "sched:*", EINVAL, "SYSTEM:EVENT"},
        {"triggers", "a:b:c", EINVAL, "SYSTEM:EVENT"},
        {"triggers", "a:\x1b", EINVAL, "byte 2 is 0x1b"},
        {"triggers", "sched:sched_switch\0x"s, EINVAL, "is 0x00"},
        {"triggers", "a:" + std::string(200, 'b'), ENAMETOOLONG, "at most 127"},
        {"triggers", std::string(70000, ' '), E2BIG, "shorter than"},
        {"triggers", "ustack:ustack_stack", EDEADLK, "own events"},
        {"triggers", "ustack/ustack_request", EDEADLK, "own events"},
        {"triggers", "ustack_bpf:ustack_deliver", EDEADLK, "own events"},
        {"pids", "python3", EINVAL, "'python3' is not a process or thread id"},
        {"pids", "-1", EINVAL, "not a process"},
        {"pids", "1 2000000000", ESRCH, "no task 2000000000"},
        {"max_depth", "8193", EINVAL, "from 1 to 8192"},
        {"max_depth", "0", EINVAL, "from 1 to 8192"},
        {"max_depth", "5", EBUSY, "while triggers are set"},
    };
    trace_at(marker_event);
    for (const Case &each : cases) {
        SCOPED_TRACE(each.written.substr(0, 40));
        const std::string before = contents(each.file);
        EXPECT_EQ(put(control(each.file), each.written), each.error);
        EXPECT_THAT(contents("error"), HasSubstr(each.reason));
        EXPECT_EQ(contents(each.file), before);
    }
    getppid();
    EXPECT_EQ(stacks_in(trace()).size(), 1U);
    EXPECT_EQ(append(control("triggers"), "\n"), 0);
    EXPECT_EQ(contents("error"), "");
}

TEST_F(Control, TakesSixtyFourTasksAndNoMore) {
    constexpr unsigned most = 64;
    // An id counts even after its thread has ended.
    for (unsigned count = 1; count <= most + 1; count++) {
        std::jthread([&] {
            EXPECT_EQ(append(control("pids"), std::to_string(gettid())), count <= most ? 0 : E2BIG);
        }).join();
    }
    EXPECT_THAT(contents("error"), HasSubstr("at most 64 tasks"));
    EXPECT_EQ(std::ranges::count(contents("pids"), '\n'), most);
}

TEST_F(Control, ASessionMayNotTriggerOnOurEventsEither) {
    const TemporaryFolder folder;
    std::vector<std::string> events{"ustack:ustack_stack"};
    if (!kernel_lacks("bpf"))
        events.emplace_back("ustack_bpf:ustack_deliver");
    for (const std::string &event : events) {
        const Outcome outcome =
            run_ustack({"record", "-o", folder / "data", "-e", event, "--", "true"});
        EXPECT_EQ(outcome.status, 2) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("own events"));
    }
}

TEST_F(Control, HoldsAConsumerOnlyWhileThereAreTriggers) {
    ASSERT_EQ(put(tracefs("events/ustack/enable"), "1"), 0);
    EXPECT_EQ(counters().consumers, 0U);
    EXPECT_EQ(put(control("triggers"), "sched:sched_switch no:thing"), ENOENT);
    EXPECT_EQ(counters().consumers, 0U);
    trace_at(marker_event);
    EXPECT_EQ(counters().consumers, 1U);
    ASSERT_EQ(put(control("triggers"), "\n"), 0);
    EXPECT_EQ(counters().consumers, 0U);
}

TEST_F(Control, EveryWayToStacksNeedsCapPerfmon) {
    const Setting permissive("/proc/sys/kernel/perf_event_paranoid", "-1");
    const auto number_in = [](const std::string &path) {
        return std::stoul(must(read_file(path)));
    };
    const auto opening = [](std::uint32_t type, std::uint64_t config) {
        return [=] { return std::max(-open_perf_event({.type = type, .config = config}), 0); };
    };
    const auto writing = [](const std::string &path, const std::string &value) {
        return [=] { return put(path, value); };
    };
    std::vector<std::pair<std::function<int()>, int>> ways = {
        {writing(control("triggers"), marker_event), EPERM},
        {writing(control("pids"), "1"), EPERM},
        {writing(tracefs("events/ustack/ustack_stack/enable"), "1"), EPERM},
        {opening(PERF_TYPE_TRACEPOINT, number_in(tracefs("events/ustack/ustack_stack/id"))), EPERM},
        {opening(number_in("/sys/bus/event_source/devices/ustack/type"), 0), EACCES},
    };
    if (!kernel_lacks("bpf")) {
        ways.emplace_back(opening(PERF_TYPE_TRACEPOINT,
                                  number_in(tracefs("events/ustack_bpf/ustack_deliver/id"))),
                          EPERM);
        ways.emplace_back([] { return std::max(-open_perf_event(request_counter(), 0), 0); },
                          EACCES);
    }
    for (std::size_t i = 0; i < ways.size(); ++i) {
        EXPECT_EQ(with_capabilities(0, ways[i].first), ways[i].second) << "way " << i;
        EXPECT_EQ(with_capabilities(1ULL << CAP_PERFMON, ways[i].first), 0) << "way " << i;
    }
}

TEST_F(Control, UnloadsWithEverythingSetAndLeavesNothing) {
    ASSERT_EQ(append(tracefs("kprobe_events"), "p:tracers/held vfs_read\n"), 0);
    trace_at("sched:sched_switch raw_syscalls:sys_enter tracers:held");
    ASSERT_EQ(put(tracefs("events/ustack_bpf/enable"), "1"), kernel_lacks("bpf") ? ENOENT : 0);
    const Fd still_open = must(open_file(control("triggers"), O_WRONLY));
    succeed({"rmmod", "ustack"});

    EXPECT_EQ(write(still_open.get(), "\n", 1), -1);
    for (const std::string &path : {control(""), tracefs("events/ustack/ustack_stack/format"),
                                    "/sys/bus/event_source/devices/ustack"s})
        EXPECT_FALSE(std::filesystem::exists(path)) << path;
    EXPECT_EQ(append(tracefs("kprobe_events"), "-:tracers/held\n"), 0) << "a counter is left";

    succeed({"modprobe", "ustack"});
    EXPECT_EQ(contents("triggers"), "");
    trace_at(marker_event);
    getppid();
    EXPECT_EQ(stacks_in(trace()).size(), 1U);
}

} // namespace
} // namespace ustack::test
