// SPDX-License-Identifier: GPL-2.0-only
// Every instruction against a shadow stack.
#include "support/processor.hpp"
#include "verification.hpp"

namespace ustack::test {
namespace {

using testing::IsSubsetOf;

Verification step(const std::string &name, const Words &options = {}, Words arguments = {}) {
    // Tracer and tracee take turns, and waking another emulated processor for each turn is slow.
    const OnOneProcessor pinned;
    Words all{"--step"};
    all.append_range(options);
    arguments.insert(arguments.begin(), program(name));
    Verification run = run_verify(all, arguments);
    expect_clean(run);
    EXPECT_EQ(run.count("guessed"), 0U);
    std::cout << run.summary << '\n';
    return run;
}

// The functions, or for want of symbols the files, in a list of the summary.
Words places(const Verification &run, const std::string &list) {
    Words names;
    for (const Json &place : run.summary.at(list)) {
        const Json &symbol = place.at("symbol");
        names.push_back(symbol.is_null()
                            ? std::filesystem::path(place.at("path")).filename().string()
                            : symbol.get<std::string>());
    }
    return names;
}

void expect_all_complete(const Verification &run) {
    EXPECT_EQ(run.count("complete"), run.count("stacks")) << run;
}

void expect_table_faults_only_in(const Verification &run, const Words &functions) {
    Words excused;
#ifdef __aarch64__
    // _Fork's CFI lags behind its code, and a static _start's also covers a jump to main.
    excused = {"_Fork", "_start"};
#endif
    excused.append_range(functions);
    EXPECT_THAT(places(run, "table_faults"), IsSubsetOf(excused));
}

TEST(Step, LoaderLazyBindingSignalAndException) {
    const Verification run = step("tour");
    EXPECT_GT(run.count("stacks"), 50000U);
#ifdef __aarch64__
    // libgcc's tables are false for 1,100 instructions of each of the two landings; see below.
    EXPECT_GT(run.count("complete") + 2 * 1200, run.count("stacks") * 999 / 1000);
#else
    EXPECT_GT(run.count("complete"), run.count("stacks") * 99 / 100);
#endif
    EXPECT_GT(run.summary.at("rule_sources").at("signal"), 0);
    // libgcc's two overwrite their own saved registers with the landing pad's. longjmp's CFI
    // fails in the same way; on x86-64, libc has no name for that part.
    expect_table_faults_only_in(
        run, {"_Unwind_RaiseException", "_Unwind_Resume", "siglongjmp", "libc.so.6"});
    EXPECT_THAT(places(run, "stops"),
                testing::Not(testing::Contains(testing::StartsWith("lazy_"))));
}

TEST(Step, ThreadsChildrenTheProgramsOwnTrapAndAnEndAmongOrphans) {
    const Verification run = step("family", {}, {"orphan"});
    EXPECT_EQ(run.outcome.err, "");
    expect_table_faults_only_in(run, {});
}

// A try takes several ticks, so it would never end by steps alone.
TEST(Step, GetsThroughTheVdsosRetryLoop) {
    const Verification run = step("clocks");
    EXPECT_EQ(run.count("command_status"), 0U);
    EXPECT_LT(run.count("stacks"), 50000U);
    expect_table_faults_only_in(run, {});
}

TEST(Step, RealignedStack) {
    expect_all_complete(step("realigned"));
    expect_all_complete(step("realigned", {"--sources", "eh_frame"}));
#ifdef __x86_64__
    expect_all_complete(step("realigned_forced"));
#endif
}

TEST(Step, WrongStackThatLibdwRepeatsIsTheTablesFault) {
    EXPECT_THAT(places(step("misdescribed"), "table_faults"),
                testing::ElementsAre("trigger_with_sp"));
}

} // namespace
} // namespace ustack::test
