// SPDX-License-Identifier: GPL-2.0-only
// ustack record: its targets, its events and its figures.
#include "profile.hpp"

#include <csignal>
#include <sstream>

namespace ustack::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;

class Record : public Profile {
protected:
    // Of fifty, thirty and twenty, in percent. Folded lines are far quicker to read than JSON.
    std::vector<double> shares() {
        std::istringstream lines(run_ustack({"report", "--format", "folded", "-i", path}).out);
        std::vector<double> weights(3);
        const Words functions = {";fifty;", ";thirty;", ";twenty;"};
        for (std::string line; std::getline(lines, line);) {
            for (std::size_t i = 0; i < functions.size(); ++i)
                weights[i] +=
                    line.contains(functions[i]) ? std::stod(line.substr(line.rfind(' '))) : 0;
        }
        return in_percent(weights);
    }

    static std::vector<double> in_percent(const std::vector<double> &weights) {
        const double sum = weights[0] + weights[1] + weights[2];
        return {100 * weights[0] / sum, 100 * weights[1] / sum, 100 * weights[2] / sum};
    }
};

TEST_F(Record, SharesOfCpuTime) {
    recorded = run(recorder({"--", program("shares"), "cpu"}));
    ASSERT_EQ(recorded.status, 0) << recorded;
    EXPECT_THAT(shares(), testing::Pointwise(testing::DoubleNear(3), {50, 30, 20}));
}

// A busy host stretches sleeps, so the program's own clock is the reference.
TEST_F(Record, SharesOfBlockedTime) {
    const Samples samples = record({"--off-cpu", "--", program("shares"), "sleep"});
    const std::vector<double> taken = recorded.json_lines().at(0);
    EXPECT_THAT(shares(), testing::Pointwise(testing::DoubleNear(3), in_percent(taken)));

    double fifty = 0;
    for (const auto &sample : those_in(samples, "fifty")) {
        EXPECT_EQ(sample["event"], "off-cpu");
        EXPECT_THAT(names_of(sample, "kernel_frames"), Contains(HasSubstr("schedule")));
        EXPECT_EQ(sample["kernel_frames"].at(0)["symbol_origin"], "kallsyms");
        fifty += sample["period"].get<double>();
    }
    EXPECT_GT(fifty, 0.9e9);
    EXPECT_LE(fifty, taken[0]);
}

TEST_F(Record, BlockedTimeOfThreadsThatNeverWakeOrWereAlreadyAsleep) {
    Background target({program("threads")});
    target.expect(".");
    target.wait_until_asleep();
    Background recording(recorder({"--off-cpu", "-p", std::to_string(target.pid())}));
    wait_for_recording();
    usleep(200'000);
    target.type("c");
    target.expect(".");
    target.wait_until_asleep();
    usleep(200'000);
    kill(recording.pid(), SIGINT);
    ASSERT_EQ(recording.wait(), 0);

    const Samples samples = report();
    const Samples sleeper = those_in(samples, "never_wakes");
    ASSERT_THAT(sleeper, SizeIs(1));
    EXPECT_EQ(sleeper[0]["end"], "complete");
    EXPECT_GT(sleeper[0]["period"], 400'000'000);
    // One sleep began before the recording, and another outlasted it.
    const auto is_long = [](const nlohmann::json &sample) {
        return sample["period"] > 190'000'000;
    };
    EXPECT_EQ(std::ranges::count_if(those_in(samples, "obeys"), is_long), 2);
}

TEST_F(Record, ACommandWithItsChildren) {
    const Samples samples = record({"-e", on_getppid, "--", program("calls"), "3", "fork"});
    ASSERT_THAT(samples, SizeIs(6));
    std::set<int> pids;
    for (const auto &sample : samples) {
        pids.insert(sample["pid"].get<int>());
        EXPECT_EQ(sample["event"], on_getppid);
        EXPECT_EQ(sample["comm"], "calls");
        EXPECT_EQ(sample["end"], "complete");
        EXPECT_THAT(names_of(sample),
                    testing::ElementsAre("getppid", "innermost", "original", "main", "?",
                                         "__libc_start_main", "_start"));
    }
    EXPECT_THAT(pids, SizeIs(2));
    EXPECT_THAT(recorded.err,
                testing::ContainsRegex("6 samples in .* s, 100.0% complete, 0 lost; wrote"));
}

TEST_F(Record, SeveralEventsAPeriodAndADepth) {
    record({"-e", "page-faults:u," + on_getppid, "-c", "5", "--max-depth", "2", "--user-callchains",
            "--", program("calls"), "20"});
    EXPECT_THAT(report({"-e", "page-faults"}), testing::Not(testing::IsEmpty()));
    const Samples calls = report({"-e", on_getppid});
    ASSERT_THAT(calls, SizeIs(4));
    EXPECT_EQ(calls[0]["period"], 5);
    EXPECT_EQ(calls[0]["end"], "depth-limit");
    EXPECT_THAT(calls[0]["frames"], SizeIs(2));
    EXPECT_THAT(calls[0]["kernel_frames"], SizeIs(0));
}

TEST_F(Record, AProcessWithItsOldAndNewThreadsUntilItEnds) {
    Background target({program("threads")});
    target.expect(".");
    Background recording(recorder({"-e", on_getppid, "-p", std::to_string(target.pid())}));
    wait_for_recording();
    target.type("ctq");
    ASSERT_EQ(recording.wait(), 0);

    const Samples samples = report();
    ASSERT_THAT(those_in(samples, "calls"), SizeIs(2));
    EXPECT_THAT(those_in(samples, "obeys"), SizeIs(1));
    EXPECT_EQ(samples[0]["pid"], target.pid());
    EXPECT_NE(samples[0]["tid"], samples[1]["tid"]);
}

TEST_F(Record, ACallThatIsStillBlockedAtTheEndGetsItsStack) {
    Background target({program("threads")});
    target.expect(".");
    Background recording(
        recorder({"-e", "syscalls:sys_enter_read", "-p", std::to_string(target.pid())}));
    wait_for_recording();
    target.type("c");
    target.expect(".");
    target.wait_until_asleep();
    kill(recording.pid(), SIGINT);
    ASSERT_EQ(recording.wait(), 0);
    const Samples samples = report();
    ASSERT_THAT(samples, testing::Not(testing::IsEmpty()));
    EXPECT_THAT(those_in(samples, "obeys"), SizeIs(samples.size()));
}

TEST_F(Record, EveryProcessOrOneCgroup) {
    const std::string group = "/sys/fs/cgroup/ustack-test";
    std::filesystem::create_directories(group + "/below");
    const std::string script =
        text("{0} 2; echo $$ >{1}/below/cgroup.procs; exec {0} 3", program("calls"), group);
    EXPECT_THAT(those_in(record({"-a", "-e", on_getppid, "--", "sh", "-c", script}), "original"),
                SizeIs(5));
    EXPECT_THAT(record({"-G", "ustack-test", "-e", on_getppid, "--", "sh", "-c", script}),
                SizeIs(3));
    std::filesystem::remove(group + "/below");
    std::filesystem::remove(group);
}

TEST_F(Record, KernelThreadsHaveOnlyKernelFrames) {
    record({"-a", "-e", "context-switches", "--", "sleep", "0.05"});
    const Samples idle = report({"--pid", "0"});
    ASSERT_THAT(idle, testing::Not(testing::IsEmpty()));
    EXPECT_EQ(idle[0]["missing"], "kernel-thread");
    EXPECT_THAT(idle[0]["frames"], SizeIs(0));
    EXPECT_THAT(names_of(idle[0], "kernel_frames"), Contains(HasSubstr("schedule")));
}

TEST_F(Record, IdleTimeIsShownApart) {
    const Samples samples = record({"-a", "-F", "29", "--", "sleep", "0.5"});
    const auto idle = std::ranges::count_if(
        samples, [](const nlohmann::json &sample) { return sample.contains("idle"); });
    ASSERT_GT(idle, 0);
    EXPECT_THAT(recorded.err, HasSubstr(text(": {} samples in", samples.size() - idle)));
    EXPECT_THAT(recorded.err, HasSubstr(text("and {} idle", idle)));
    for (const nlohmann::json &sample : samples) {
        const Words kernel = names_of(sample, "kernel_frames");
        const bool works = std::ranges::contains(kernel, "handle_softirqs");
        EXPECT_EQ(sample.contains("idle"), sample["pid"] == 0 && !works) << sample;
    }
    EXPECT_THAT(run_ustack({"report", "-i", path}).out, HasSubstr(text("; idle: {} more", idle)));
}

TEST_F(Record, EachProcessKeepsItsOwnAddresses) {
    record({"-e", on_getppid, "--", "sh", "-c",
            text("for i in 1 2 3 4 5; do '{}' 1 where; done", program("calls"))});
    const Samples printed = recorded.json_lines();
    // On s390x an executable has so few places that two runs may share one.
    ASSERT_GE(std::set(printed.begin(), printed.end()).size(), 3U);
    Samples found;
    for (const nlohmann::json &sample : report({"--comm", "calls"})) {
        const auto number = [&](const char *field) {
            return std::stoull(sample["frames"].at(1)[field].get<std::string>(), nullptr, 16);
        };
        found.emplace_back(number("address") - number("symbol_offset"));
    }
    EXPECT_EQ(found, printed);
}

TEST_F(Record, MemoryHardlyGrowsWithProcesses) {
    constexpr int processes = 200;
    constexpr int stacks = 33;
    Background recording(recorder(
        {"-e", on_getppid, "--", "sh", "-c",
         text("runs() {{ for i in $(seq $1); do '{}' 1 spread; done; read go; }}; runs 20; runs {}",
              program("calls"), processes)}));
    const auto kilobytes_after = [&](int samples) {
        recording.expect(text(" {} samples", samples));
        const std::string status = must(read_file(text("/proc/{}/status", recording.pid())));
        recording.type("\n");
        return std::stol(status.substr(status.find("RssAnon:") + 8));
    };
    const long before = kilobytes_after(1 + stacks * 20);
    const long after = kilobytes_after(1 + stacks * (20 + processes));
    EXPECT_LT(after - before, 2 * processes);
    std::printf("kB more for %d processes: %ld\n", processes, after - before);
    EXPECT_EQ(recording.wait(), 0);
}

TEST_F(Record, UprobesByNameAcrossForkAndLeavingNothing) {
    const std::string copy = folder / "a program";
    std::filesystem::copy(program("calls"), copy);
    const Samples samples = record({"-e", copy + ":innermost", "--", copy, "2", "fork"});
    ASSERT_THAT(samples, SizeIs(4));
    EXPECT_EQ(samples[0]["event"], copy + ":innermost");
    EXPECT_EQ(samples[0]["frames"][0]["symbol_offset"], "0x0");
    EXPECT_THAT(names_of(samples[0]), testing::ElementsAre("innermost", "original", "main", "?",
                                                           "__libc_start_main", "_start"));
    EXPECT_EQ(must(read_file("/sys/kernel/tracing/uprobe_events")), "");
}

TEST_F(Record, TheNextRecorderRemovesAKilledOnesUprobes) {
    const std::string probe = program("calls") + ":innermost%return";
    Background killed(recorder({"-a", "-e", probe}));
    wait_for_recording();
    kill(killed.pid(), SIGKILL);
    killed.wait();
    ASSERT_NE(must(read_file("/sys/kernel/tracing/uprobe_events")), "");
    EXPECT_THAT(record({"-e", probe, "--", program("calls"), "2"}), SizeIs(2));
    EXPECT_EQ(must(read_file("/sys/kernel/tracing/uprobe_events")), "");
}

TEST_F(Record, TakesAHundredthOfTheBytesThatPerfDoes) {
    const std::string work = "import json, re, zlib\n"
                             "rows = [{'id': n, 'tags': [str(n)] * 3} for n in range(300)]\n"
                             "for _ in range(25):\n"
                             "    zlib.compress(re.sub('[0-9]+', 'n', "
                             "json.dumps(json.loads(json.dumps(rows)))).encode())";
    recorded = run(recorder({"-e", "cpu-clock:u", "--", "python3", "-c", work}));
    ASSERT_EQ(recorded.status, 0) << recorded;
    const Outcome perf = run({"perf", "record", "-e", "cpu-clock:u", "-F", "999", "--call-graph",
                              "dwarf", "--no-bpf-event", "--no-buildid", "-o", folder / "perf.data",
                              "--", "python3", "-c", work});
    ASSERT_EQ(perf.status, 0) << perf;
    const Outcome stats = run({"perf", "report", "--stats", "-i", folder / "perf.data"});

    const auto bytes_per_sample = [](const std::string &file, const std::string &from,
                                     std::string_view label) {
        return static_cast<double>(std::filesystem::file_size(file)) /
               std::stod(from.substr(from.find(label) + label.size()));
    };
    const double ours = bytes_per_sample(path, recorded.err, "ustack:");
    const double perfs = bytes_per_sample(folder / "perf.data", stats.out, "SAMPLE events:");
    EXPECT_LE(100 * ours, perfs);
    std::printf("bytes per sample: ustack %.1f, perf %.0f\n", ours, perfs);
}

} // namespace
} // namespace ustack::test
