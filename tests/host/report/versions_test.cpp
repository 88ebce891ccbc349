// SPDX-License-Identifier: GPL-2.0-only
// A recording of each format version, which must open for ever. See samples/README.md.
#include "support/test.hpp"

namespace ustack::test {
namespace {

// No program lies below this --symfs, so the answers do not depend on the machine.
Outcome report(int version, const std::vector<std::string> &arguments) {
    const std::string samples = in_checkout("tests/host/report/samples");
    std::vector<std::string> command = {"env",
                                        "-u",
                                        "DEBUGINFOD_URLS",
                                        staged("bin/ustack"),
                                        "report",
                                        "-i",
                                        text("{}/v{}-x86_64.data", samples, version),
                                        "--symfs",
                                        samples};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command);
}

TEST(Version1, OpensWholeWithItsKernelNames) {
    const Outcome outcome = report(1, {"--percent-limit", "0"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, testing::StartsWith("# python3 w.py (x86_64, Linux 7.2"));
    EXPECT_THAT(outcome.out, testing::HasSubstr(
                                 "# 2054 samples of cpu-clock, 2.056 s on CPU; 100.0% complete\n"));
    EXPECT_THAT(outcome.out, testing::HasSubstr("asm_exc_page_fault [k]"));
    EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("# Warning")));
}

TEST(Version1, KeepsEachFieldOfASample) {
    const auto samples =
        report(1, {"--format", "json", "--time", "12.581424761,12.581424761"}).json_lines();
    ASSERT_EQ(samples.size(), 1);
    EXPECT_EQ(samples[0]["pid"], 215);
    EXPECT_EQ(samples[0]["comm"], "python3");
    EXPECT_EQ(samples[0]["period"], 1001001);
    EXPECT_EQ(samples[0]["cookie"], "0x13b6");
    const nlohmann::json &outermost = samples[0]["frames"].back();
    EXPECT_EQ(outermost["address"], "0x6d6ce1");
    EXPECT_EQ(outermost["path"], "/usr/bin/python3.14");
    EXPECT_EQ(outermost["offset"], "0x2d6ce1");
    EXPECT_EQ(outermost["build_id"], "eed13024f47cd567a7396bbfddf2692d02e90bbc");
}

TEST(Version2, OpensWholeWithItsIdleTime) {
    const Outcome outcome = report(2, {});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out,
                testing::HasSubstr("# 45 samples of cpu-clock, 2.368 s on CPU; 95.5% "
                                   "complete; cut: 2 task-gone; idle: 19 more, 1.000 s\n"));
    EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("# Warning")));
}

TEST(Version2, KeepsNamesAndEachProcessesAddresses) {
    std::vector<std::string> frames;
    for (const auto &sample :
         report(2, {"--format", "json", "--comm", "tool,jit", "-e", "syscalls:sys_enter_getppid"})
             .json_lines()) {
        const nlohmann::json &frame = sample["frames"].at(sample["comm"] == "tool" ? 1 : 0);
        frames.push_back(frame["address"].get<std::string>() + ' ' +
                         frame["symbol"].get<std::string>());
    }
    EXPECT_THAT(frames, testing::ElementsAre("0x5608ac6203b9 innermost", "0x555ca03723b9 innermost",
                                             "0x70000007 first", "0x70000007 second"));
}

} // namespace
} // namespace ustack::test
