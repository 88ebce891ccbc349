// SPDX-License-Identifier: GPL-2.0-only
// Stacks in the trace file.
#include "tracing.hpp"

#include <sched.h>
#include <thread>
#include <unistd.h>

namespace ustack::test {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;
using Ftrace = Tracing;

// The oracle sees the very call that the recipe traces.
TEST_F(Ftrace, TheManualsRecipeShowsPythonsStackAsTheOracleAndReadelfDo) {
    const Outcome verified = run_ustack({"verify", "--json", "-v", "-e", marker_event, "--", "sh",
                                         "-e", staged("programs/tracers/recipe")});
    ASSERT_EQ(verified.status, 0) << verified;
    nlohmann::json oracle;
    for (const nlohmann::json &line : verified.json_lines()) {
        if (line.value("comm", "") == "python3")
            oracle = line["oracle"];
    }
    const std::vector<TracedStack> stacks = stacks_in(verified.err);
    ASSERT_THAT(stacks, SizeIs(1)) << verified;
    const TracedStack &stack = stacks[0];
    EXPECT_EQ(stack.end, "complete");
    EXPECT_THAT(verified.err, HasSubstr(text("ustack_request: cookie={} trigger={}\n", stack.cookie,
                                             marker_event)));
    EXPECT_THAT(stack.frames, Contains(StartsWith("/usr/bin/python3")));
    ASSERT_EQ(stack.frames.size(), oracle["frames"].size());

    std::map<std::string, std::string> build_ids;
    for (std::size_t i = 0; i < stack.frames.size(); ++i) {
        const auto expected = [&](const char *key) -> std::string {
            return oracle["frames"][i][key];
        };
        EXPECT_THAT(stack.frames[i], StartsWith(text("{}+{} build_id={} {}={} ", expected("path"),
                                                     expected("offset"), expected("build_id"),
                                                     i == 0 ? "pc" : "ra", expected("address"))));
        build_ids[expected("path")] = field(stack.frames[i], "build_id");
    }
    for (const auto &[path, build_id] : build_ids)
        EXPECT_THAT(succeed({"eu-readelf", "-n", path}).out,
                    HasSubstr("Build ID: " + build_id + "\n"));
}

TEST_F(Ftrace, ContinuesAStackThatOneRecordCannotHold) {
    ASSERT_EQ(put(control("max_depth"), "8192"), 0);
    trace_at(marker_event);
    succeed({caller(), "1", "1"});
    succeed({caller(), "2001", "1"});

    const std::string shown = trace();
    const std::vector<TracedStack> stacks = stacks_in(shown);
    ASSERT_THAT(stacks, SizeIs(2));
    EXPECT_EQ(stacks[1].end, "complete");
    EXPECT_EQ(stacks[1].frames.size(), stacks[0].frames.size() + 2000);
    EXPECT_EQ(stacks[1].frames.size(), stacks[1].declared_frames);
    EXPECT_THAT(lines_with(shown, " continued"), SizeIs(stacks[1].parts - 1));
}

TEST_F(Ftrace, SaysWhereMaxDepthCutAStack) {
    ASSERT_EQ(put(control("max_depth"), "3"), 0);
    trace_at(marker_event);
    succeed({caller(), "10", "1"});
    const std::vector<TracedStack> stacks = stacks_in(trace());
    ASSERT_THAT(stacks, SizeIs(1));
    EXPECT_EQ(stacks[0].end, "depth-limit");
    EXPECT_THAT(stacks[0].frames, SizeIs(3));
}

TEST_F(Ftrace, AnswersEveryCallOfATightLoop) {
    trace_at(marker_event);
    succeed({caller(), "1", "100"});
    EXPECT_THAT(lines_with(trace(), "end=complete"), SizeIs(100));
}

TEST_F(Ftrace, KeepsPathsText) {
    const TemporaryFolder folder;
    const std::string program = folder / "a\x1b[2J\n => b\\\xff c";
    std::filesystem::copy_file(caller(), program);
    trace_at(marker_event);
    // The kernel itself prints a task's name raw, so that stays plain.
    std::filesystem::create_symlink(program, folder / "plain");
    succeed({folder / "plain", "1", "1"});
    const std::vector<TracedStack> stacks = stacks_in(trace());
    ASSERT_THAT(stacks, SizeIs(1));
    EXPECT_THAT(stacks[0].frames, SizeIs(stacks[0].declared_frames));
    EXPECT_THAT(stacks[0].frames,
                Contains(StartsWith(folder / R"(a\x1b[2J\x0a => b\x5c\xff c+0x)")));
}

TEST_F(Ftrace, TakesOnlyTheChosenTasks) {
    trace_at(marker_event);
    std::thread([] { getppid(); }).join();
    EXPECT_THAT(stacks_in(trace()), SizeIs(1)) << "a process's id stands for all its threads";

    std::thread([] {
        put(control("pids"), std::to_string(gettid()));
        getppid();
    }).join();
    getppid();
    EXPECT_THAT(stacks_in(trace()), SizeIs(2)) << "a thread's id stands for that thread";

    ASSERT_EQ(put(control("pids"), "\n"), 0);
    getppid();
    EXPECT_THAT(stacks_in(trace()), SizeIs(3));
}

TEST_F(Ftrace, GivesAllTriggersOfOneSystemCallOneStack) {
    trace_at("syscalls:sys_enter_clock_nanosleep sched/sched_switch");
    usleep(20000);
    ASSERT_EQ(put(control("triggers"), "\n"), 0);
    const std::string shown = trace();
    const std::string cookie =
        field(lines_with(shown, "sys_enter_clock_nanosleep").at(0), "cookie");
    EXPECT_THAT(shown, HasSubstr("cookie=" + cookie + " trigger=sched:sched_switch"));
    EXPECT_THAT(lines_with(shown, "cookie=" + cookie + " end=complete"),
                Contains(HasSubstr("part=1")).Times(1));
}

TEST_F(Ftrace, SurvivesTriggersThatItsOwnWorkFires) {
    ASSERT_EQ(append(tracefs("kprobe_events"), "p:tracers/work task_work_run\n"), 0);
    trace_at("kmem:kmalloc kmem:kfree tracers:work");
    EXPECT_EQ(in_child([] { return read_file("/proc/self/stat") ? 7 : 1; }), 7);
    ASSERT_EQ(put(control("triggers"), "\n"), 0);
    EXPECT_EQ(append(tracefs("kprobe_events"), "-:tracers/work\n"), 0);
    EXPECT_THAT(trace(), HasSubstr("trigger=tracers:work"));
}

TEST_F(Ftrace, WatchesACpuThatComesOnline) {
    const std::string online = "/sys/devices/system/cpu/cpu1/online";
    trace_at(marker_event);
    ASSERT_EQ(put(online, "0"), 0);
    ASSERT_EQ(put(online, "1"), 0);
    const auto call_on_cpu_1 = [] {
        cpu_set_t cpus{};
        CPU_SET(1, &cpus);
        return sched_setaffinity(0, sizeof cpus, &cpus) == 0 && getppid() > 0 ? 0 : 1;
    };
    // A worker sets the triggers again, soon after.
    for (int tries = 0; tries < 300 && stacks_in(trace()).empty(); ++tries) {
        ASSERT_EQ(in_child(call_on_cpu_1), 0);
        usleep(100000);
    }
    EXPECT_THAT(lines_with(trace(), "[001]"), Contains(EndsWith(marker_event)));
}

} // namespace
} // namespace ustack::test
