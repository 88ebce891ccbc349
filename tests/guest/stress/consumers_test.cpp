// SPDX-License-Identifier: GPL-2.0-only
// The other consumers work beside a session, on the same programs.
#include "stress.hpp"
#include "support/lacks.hpp"

#include <csignal>

namespace ustack::test {
namespace {

class Consumers : public Stress {
protected:
    std::vector<std::string> some_command() {
        constexpr std::array names{"departures", "signals", "sleeps", "libraries", "forks"};
        return command_for({names[random_below(names.size())]});
    }

    // Runs a workload under the command `tool`, and a session over both.
    void trace_under(std::vector<std::string> tool) {
        const std::vector<std::string> command = some_command();
        tool.insert(tool.end(), command.begin(), command.end());
        SCOPED_TRACE(testing::PrintToString(tool));
        Observer observer({"cpu-clock"});
        const Outcome outcome = run(tool);
        EXPECT_GT(observer.finish().proved, 0U);
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_EQ(outcome.out, run(command).out);
    }

    TemporaryFolder folder;
};

TEST_F(Consumers, TraceFollowsProgramsWithoutTheirNoticing) {
    trace_under({"ustack", "trace", "-f", "-k", "-o", folder / "trace", "--"});
    EXPECT_THAT(must(read_file(folder / "trace")), testing::HasSubstr("getppid("));
}

TEST_F(Consumers, TraceMayBeKilledAtAnyMoment) {
    const Load load({command_for({"departures", 0})});
    for (unsigned i = 0; i < scaled(1); i++) {
        auto tracer = must(client::Command::prepare(
            {"ustack", "trace", "-f", "-k", "-o", "/dev/null", "-p", text("{}", load.pid(0))}));
        const std::uint64_t delivered = counters().delivered;
        must(tracer.start());
        EXPECT_TRUE(eventually([&] { return counters().delivered > delivered; }));
        nap_below(100000);
        must(tracer.send_signal(SIGKILL));
        EXPECT_EQ(must(tracer.wait()), 128 + SIGKILL);
    }
}

std::uint64_t statistic(const std::string &name) {
    return std::stoull(must(read_file("/sys/kernel/ustack/stats/" + name)));
}

TEST_F(Consumers, FtraceGetsAllThatItIsOwedWhileItsTriggersChange) {
    const std::string triggers = "/sys/kernel/ustack/triggers";
    const std::string enable = "/sys/kernel/tracing/events/ustack/enable";
    const auto unanswered = [] {
        return statistic("trace_owed") - statistic("trace_stacks") - statistic("trace_no_memory") -
               counters().cancelled;
    };
    const std::uint64_t before = unanswered();
    must(write_file(enable, "1"));
    must(write_file(triggers, marker_event));
    const Tally tally = trace(some_command(), {"cpu-clock"}, [&](Observer &) {
        nap_below(200000);
        const char *other = random_below(2) ? "sched:sched_process_exit" : "signal:signal_deliver";
        EXPECT_TRUE(write_file(triggers, text("{} {}", marker_event, other)));
    });
    must(write_file(triggers, "\n"));
    must(write_file(enable, "0"));

    EXPECT_GT(tally.proved, 0U);
    EXPECT_EQ(unanswered(), before);
    shell("cd /sys/kernel/tracing; grep -q end=complete trace; : >trace");
}

TEST_F(Consumers, TwoPerfSessionsSampleOneProgram) {
    const std::uint64_t before = statistic("perf_complete");
    std::vector<std::string> tools;
    for (const char *file : {"outer.data", "inner.data"})
        tools.insert(tools.end(),
                     {"perf", "record", "-q", "-B", "-N", "--no-bpf-event", "-e", "ustack//", "-F",
                      "199", kernel_lacks("perf-dwarf") ? "--call-graph=fp" : "-g", "-o",
                      folder / file, "--"});
    trace_under(tools);
    EXPECT_GT(statistic("perf_complete"), before);
}

} // namespace
} // namespace ustack::test
