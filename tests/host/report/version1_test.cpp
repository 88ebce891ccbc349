// SPDX-License-Identifier: GPL-2.0-only
// The first recording of format version 1, which must open for ever. See samples/README.md.
#include "support/test.hpp"

namespace ustack::test {
namespace {

// No program lies below this --symfs, so the answers do not depend on the machine.
Outcome report(const std::vector<std::string> &arguments) {
    const std::string samples = in_checkout("tests/host/report/samples");
    std::vector<std::string> command = {
        "env",    "-u", "DEBUGINFOD_URLS",           staged("bin/ustack"),
        "report", "-i", samples + "/v1-x86_64.data", "--symfs",
        samples};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command);
}

TEST(Version1, OpensWholeWithItsKernelNames) {
    const Outcome outcome = report({"--percent-limit", "0"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, testing::StartsWith("# python3 w.py (x86_64, Linux 7.2"));
    EXPECT_THAT(outcome.out, testing::HasSubstr(
                                 "# 2054 samples of cpu-clock, 2.056 s on CPU; 100.0% complete\n"));
    EXPECT_THAT(outcome.out, testing::HasSubstr("asm_exc_page_fault [k]"));
    EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("# Warning")));
}

TEST(Version1, KeepsEachFieldOfASample) {
    const auto samples =
        report({"--format", "json", "--time", "12.581424761,12.581424761"}).json_lines();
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

} // namespace
} // namespace ustack::test
