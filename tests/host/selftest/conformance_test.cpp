// SPDX-License-Identifier: GPL-2.0-only
// The bundle in a guest that holds only it and a shell, and the verdict on a kernel.
#include "selftest/scenarios.hpp"
#include "support/test.hpp"

namespace ustack::test {
namespace {

using testing::HasSubstr;

Outcome judge_stock_kernel(const std::string &arguments) {
    return run_shell(R"(ARCH=x86_64 scripts/conformance )"
                     R"("$(KERNEL_TREE= toolchain/kernel x86_64 7.2)/image" )" +
                     arguments);
}

nlohmann::json parse_as_the_kernel_does(const std::string &ktap) {
    const TemporaryFolder folder;
    must(write_file(folder / "ktap", ktap));
    const Outcome parsed = run_shell(
        R"(tests/host/selftest/parse-ktap "$(toolchain/kernel-scripts)/tools/testing/kunit" )" +
        folder / "ktap");
    EXPECT_EQ(parsed.status, 0) << parsed;
    const nlohmann::json result = parsed.json_lines().at(0);
    EXPECT_EQ(result.at("errors"), 0) << ktap;
    EXPECT_EQ(result.at("crashed"), 0) << ktap;
    return result;
}

TEST(Conformance, StockKernelIsGood) {
    const Outcome outcome = judge_stock_kernel("");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("# perf-deferred on Linux"));
    EXPECT_THAT(outcome.out, HasSubstr("sframe.recursion.syscall # SKIP does not claim sframe"));
    const nlohmann::json parsed = parse_as_the_kernel_does(outcome.out);
    EXPECT_GE(parsed.at("passed"), 11);
    EXPECT_EQ(parsed.at("passed").get<std::size_t>() + parsed.at("skipped").get<std::size_t>(),
              selftest::all_tests().size());
}

// This also needs the bundle's own libraries, for the unwinder and for the programs.
TEST(Conformance, FailedTestIsBad) {
    const Outcome outcome = judge_stock_kernel(
        "--unwinder libunwind --claim false_tables libc.exec. libc.dlopen pushed_pointer");
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_EQ(parse_as_the_kernel_does(outcome.out).at("tests"),
              (nlohmann::json{{"libc.exec.syscall", "SUCCESS"},
                              {"libc.dlopen.syscall", "SUCCESS"},
                              {"libc.pushed_pointer.step", "FAILURE"}}));
}

TEST(Conformance, TreeThatCannotBeBootedIsSkippedWithTheCause) {
    const TemporaryFolder tree;
    const auto expect_skip = [&](const std::string &cause) {
        const Outcome outcome = run({"scripts/conformance", tree.path()});
        EXPECT_EQ(outcome.status, 125);
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    };
    expect_skip("it has no .config");
    must(write_file(tree / ".config", "CONFIG_X86_64=y\n"));
    expect_skip("CONFIG_PERF_EVENTS");
    must(write_file(tree / ".config", must(read_file("toolchain/config/guest.config")) +
                                          "CONFIG_X86_64=y\nCONFIG_PROC_FS=y\n"));
    expect_skip("bzImage is missing");

    std::filesystem::create_directories(tree / "arch/x86/boot");
    std::filesystem::create_directories(tree / "include/config");
    must(write_file(tree / "arch/x86/boot/bzImage", "no kernel"));
    must(write_file(tree / "include/config/kernel.release", "5.15.0\n"));
    expect_skip("needs 6.1 or later");
    must(write_file(tree / "include/config/kernel.release", "7.3.0-rc1\n"));
    expect_skip("did not boot");
}

TEST(Scoreboard, MarksWhatIsNotClaimedAndWhereArchitecturesDiffer) {
    const TemporaryFolder folder;
    const std::string both = "# fp.a.step: wrong, not claimed: 1\nnot ok 1 fp.a.step\n"
                             "ok 2 fp.b.step # SKIP no\n";
    must(write_file(folder / "perf.one.ktap", both + "# fp.c.step: ok: 1\nok 3 fp.c.step\n"));
    must(
        write_file(folder / "perf.two.ktap", both + "# fp.c.step: short: 1\nnot ok 3 fp.c.step\n"));
    EXPECT_EQ(run_shell("awk -f scripts/scoreboard.awk " + folder / "*").out,
              "| Test, on one / two | perf |\n"
              "|---|---|\n"
              "| Passed, of 3 | 1 / - |\n"
              "| Failed, though claimed | - / 1 |\n"
              "| `fp.a.step` | (wrong) |\n"
              "| `fp.b.step` | - |\n"
              "| `fp.c.step` | ok / **short** |\n");
}

} // namespace
} // namespace ustack::test
