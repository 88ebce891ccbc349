// SPDX-License-Identifier: GPL-2.0-only
// Traces that trace-cmd saves: its own report, and ustack's.
#include "tracing.hpp"

#include <unistd.h>

namespace ustack::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::SizeIs;

class TraceCmd : public Tracing {
protected:
    // An instance of its own keeps the options and the size of the main buffer as they are.
    void TearDown() override {
        rmdir(tracefs("instances/tracers").c_str());
        Tracing::TearDown();
    }

    void save(std::vector<std::string> arguments) const {
        arguments.insert(arguments.begin() + 1, {"-o", file});
        arguments.insert(arguments.begin(), "trace-cmd");
        without_kernel_symbols(arguments);
    }

    [[nodiscard]] Outcome report() const {
        return run_ustack({"report", "-i", file, "--format", "json"});
    }

    static int count_of(const std::string &symbol, const json &sample) {
        return std::ranges::count(sample["frames"], json(symbol),
                                  [](const json &frame) { return frame["symbol"]; });
    }

    const TemporaryFolder folder;
    const std::string file = folder / "trace.dat";
};

TEST_F(TraceCmd, BothReportsShowWhatWasRecorded) {
    ASSERT_EQ(put(control("triggers"), marker_event), 0);
    save({"record", "-e", "ustack", "-F", caller(), "300", "2"});
    const std::string shown = succeed({"trace-cmd", "report", "-t", "-i", file}).out;
    const std::vector<TracedStack> stacks = stacks_in(shown);
    const Outcome reported = report();
    const std::vector<json> samples = reported.json_lines();
    ASSERT_THAT(stacks, SizeIs(2)) << shown;
    ASSERT_THAT(samples, SizeIs(2)) << reported;
    EXPECT_EQ(reported.err, "");

    for (std::size_t i = 0; i < samples.size(); ++i) {
        const json &sample = samples[i];
        const std::uint64_t time = sample["time"];
        EXPECT_THAT(
            lines_with(shown, "ustack_request").at(i),
            testing::AllOf(HasSubstr(text(" {}.{:09}: ", time / 1000000000, time % 1000000000)),
                           HasSubstr(text("caller-{} ", sample["tid"].get<int>()))));
        EXPECT_EQ(sample["cookie"], stacks[i].cookie);
        EXPECT_EQ(sample["comm"], "caller");
        EXPECT_EQ(sample["event"], marker_event);
        EXPECT_EQ(sample["end"], "complete");
        EXPECT_EQ(stacks[i].end, "complete");
        EXPECT_EQ(count_of("descend", sample), 300);
        ASSERT_EQ(sample["frames"].size(), stacks[i].frames.size());
        for (std::size_t at = 0; at < stacks[i].frames.size(); ++at) {
            const auto got = [&](const char *key) -> std::string {
                return sample["frames"][at][key];
            };
            EXPECT_THAT(stacks[i].frames[at],
                        testing::StartsWith(text("{}+{} build_id={} ", got("path"), got("offset"),
                                                 got("build_id"))));
        }
    }
}

TEST_F(TraceCmd, ReportRestoresAPathThatIsLongerThanARecord) {
    std::string program = folder.path();
    for (int level = 0; level < 12; ++level)
        program += "/\n => +0x1 \\x41" + std::string(100, '\t') + "é";
    std::filesystem::create_directories(program);
    std::filesystem::copy_file(caller(), program += "/caller");
    ASSERT_EQ(put(control("triggers"), marker_event), 0);
    save({"record", "-e", "ustack", "--file-version", "6", "-F", program, "2", "1"});

    const Outcome reported = report();
    ASSERT_THAT(reported.json_lines(), SizeIs(1)) << reported;
    const json sample = reported.json_lines()[0];
    EXPECT_EQ(sample["frames"][1]["path"], program);
    EXPECT_EQ(count_of("descend", sample), 2);
}

TEST_F(TraceCmd, AFullBufferHarmsNobodyAndItsLossIsCounted) {
    const std::string instance = tracefs("instances/tracers/");
    std::filesystem::create_directory(instance);
    ASSERT_EQ(put(instance + "buffer_size_kb", "32"), 0);
    ASSERT_EQ(put(instance + "events/ustack/enable", "1"), 0);
    ASSERT_EQ(put(control("triggers"), marker_event), 0);
    const std::uint64_t before = statistic("trace_stacks");
    succeed({caller(), "60", "40"});
    EXPECT_EQ(statistic("trace_stacks") - before, 40U);
    ASSERT_EQ(put(control("triggers"), "\n"), 0);

    std::uint64_t lost = 0;
    for (const auto &cpu : std::filesystem::directory_iterator(instance + "per_cpu")) {
        for (const std::string &line : split(must(read_file(cpu.path() / "stats")))) {
            if (line.starts_with("overrun"))
                lost += std::stoull(line.substr(line.find(':') + 1));
        }
    }
    ASSERT_GT(lost, 0U);
    save({"extract", "-B", "tracers"});

    const Outcome reported = report();
    EXPECT_THAT(reported.err, HasSubstr(text("full, and {} events were lost", lost)));
    int whole = 0;
    for (const json &sample : reported.json_lines()) {
        whole += sample["end"] == "complete" ? 1 : 0;
        EXPECT_EQ(count_of("descend", sample), sample["end"] == "complete" ? 60 : 0);
    }
    EXPECT_GT(whole, 0);
    EXPECT_LT(whole, 40);
}

TEST_F(TraceCmd, ReportSaysWhatATraceWithoutOurEventsLacks) {
    save({"record", "-e", "sched:sched_process_exit", "true"});
    const Outcome reported = report();
    EXPECT_EQ(reported.status, 2);
    EXPECT_THAT(reported.err, HasSubstr("no ustack events"));
}

} // namespace
} // namespace ustack::test
