// SPDX-License-Identifier: GPL-2.0-only
// The other consumers work beside a session, on the same programs.
#include "stress.hpp"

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
    const Background load({command_for({"departures", 0})});
    for (unsigned i = 0; i < scaled(1); i++) {
        auto tracer = must(client::Command::prepare({"ustack", "trace", "-f", "-k", "-o",
                                                     "/dev/null", "-p", text("{}", load.pid(0))}));
        const std::uint64_t delivered = counters().delivered;
        must(tracer.start());
        EXPECT_TRUE(eventually([&] { return counters().delivered > delivered; }));
        nap_below(100000);
        must(tracer.send_signal(SIGKILL));
        EXPECT_EQ(must(tracer.wait()), 128 + SIGKILL);
    }
}

} // namespace
} // namespace ustack::test
