// SPDX-License-Identifier: GPL-2.0-only
// Every instruction against a shadow stack.
#include "support/processor.hpp"
#include "verification.hpp"

namespace ustack::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Verification run_steps(const Words &command, Words options) {
    // Tracer and tracee take turns, and waking another emulated processor for each turn is slow.
    const OnOneProcessor pinned;
    options.emplace_back("--step");
    Verification run = run_verify(options, command);
    std::cout << run.summary << '\n';
    return run;
}

// Every stack is true, if not whole.
Verification step_command(const Words &command, const Words &options) {
    Verification run = run_steps(command, options);
    expect_clean(run);
    // x86-64's __do_global_dtors_aux() has a frame pointer and no CFI. The shadow stack checks such
    // stacks whole, but they count as guessed.
    EXPECT_EQ(run.count("agree") + run.count("guessed"), run.count("stacks"));
    EXPECT_LE(run.count("guessed"), 16U);
    return run;
}

Verification step(const std::string &name, const Words &options = {}, Words arguments = {}) {
    arguments.insert(arguments.begin(), program(name));
    return step_command(arguments, options);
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

// The program has no C library, whose relocation repeats the loader's loops for 100,000 steps.
TEST(Step, Loader) {
    const Verification run = step("loader");
    EXPECT_GT(run.count("stacks"), 10000U);
    EXPECT_LT(run.count("stacks") - run.count("complete"), 100U);
}

TEST(Step, LazyBindingSignalLongjmpExceptionContextsLibffiAndExit) {
    const Verification run = step("tour", {"--function", "main"});
    EXPECT_GT(run.count("stacks"), 15000U);
    // Stacks are short while libgcc installs each of two landing pads, which takes up to 1,800
    // instructions, and for a few in the C runtime's stubs and in the switches.
    std::uint64_t in_libgcc = 0;
    for (const Json &stop : run.summary.at("stops")) {
        if (stop.at("symbol") == "_Unwind_RaiseException" || stop.at("symbol") == "_Unwind_Resume")
            in_libgcc += stop.at("count").get<std::uint64_t>();
    }
    EXPECT_LT(in_libgcc, 4000U);
    EXPECT_LT(run.count("stacks") - run.count("complete") - in_libgcc, 1000U);
    EXPECT_GT(run.summary.at("rule_sources").at("signal"), 0);
    EXPECT_THAT(places(run, "stops"),
                testing::Not(testing::Contains(testing::StartsWith("lazy_"))));
}

TEST(Step, ThreadsChildrenTheProgramsOwnTrapAndAnEndAmongOrphans) {
    const Verification run = step("family", {"--function", "main"}, {"orphan"});
    EXPECT_EQ(run.outcome.err, "");
}

// The goroutine is soon preempted at a prologue, and so goes through the scheduler and back.
TEST(Step, StrippedGoThroughItsSystemStack) {
    const Verification run =
        step_command({"env", "GODEBUG=asyncpreemptoff=1", program("goroutines")},
                     {"--function", "main.probe", "--max-steps", "1000"});
    // Go asks a goroutine to yield every 10 ms, so a slow machine spends more steps on that.
    // Stacks stop in gogo and, on s390x, in morestack and the prologue that called it.
    std::uint64_t yielding = 0;
    for (const Json &stop : run.summary.at("stops")) {
        const std::string symbol = stop.at("symbol");
        const bool in_morestack = symbol.contains("morestack") || stop.at("end") == "no-progress";
        if (symbol == "gogo" || (in_morestack && std::endian::native == std::endian::big))
            yielding += stop.at("count").get<std::uint64_t>();
    }
    EXPECT_GT(run.count("complete") + yielding, 900U);
    EXPECT_GT(run.count("complete"), yielding / 2);
    EXPECT_GT(run.summary.at("rule_sources").at("gopclntab"), 1000);
}

// A try takes several ticks, so it would never end by steps alone.
TEST(Step, GetsThroughTheVdsosRetryLoop) {
    const Verification run = step("clocks");
    EXPECT_EQ(run.count("command_status"), 0U);
    EXPECT_LT(run.count("stacks"), 50000U);
}

TEST(Step, RealignedStack) {
    expect_all_complete(step("realigned"));
    expect_all_complete(step("realigned", {"--sources", "eh_frame"}));
#ifdef __x86_64__
    expect_all_complete(step("realigned_forced"));
#endif
}

TEST(Step, HandWrittenCoroutines) {
    const Verification run = step("coroutines");
    EXPECT_GT(run.count("stacks"), 500U);
    expect_all_complete(run);
}

#ifndef __aarch64__
TEST(Step, Thunks) {
    const Verification run = step("thunks");
#ifdef __x86_64__
    expect_all_complete(run);
#else
    // Only the thunk that returns through r14 has a known caller.
    EXPECT_GT(run.count("complete"), run.count("stacks") / 2);
#endif
}
#endif

TEST(Step, TrapsAndWildCalls) {
    for (const char *scenario : {"at_end", "wild"}) {
        const Verification run = step("traps", {"--function", "main"}, {scenario, "quiet"});
        EXPECT_GT(run.summary.at("rule_sources").at("signal"), 0);
    }
}

#ifdef __x86_64__
// With so small a key, the routine that moves SP without saying so comes within these steps.
TEST(Step, OpensslsRsa) {
    const Verification run =
        step_command({"openssl", "genrsa", "-out", "/dev/null", "640"},
                     {"--function", "BN_mod_exp_mont_consttime", "--max-steps", "40000"});
    EXPECT_EQ(run.count("stacks"), 40000U);
    EXPECT_GT(run.summary.at("ends").at("unsupported-rule"), 0);
    EXPECT_GT(run.count("complete"), 38000U);
}
#endif

#ifdef __s390x__
// Its assembly has no CFI, and calls without a frame.
TEST(Step, OpensslsAes) {
    const Verification run =
        step_command({"openssl", "speed", "-seconds", "1", "-bytes", "256", "-evp", "aes-128-gcm"},
                     {"--function", "CRYPTO_gcm128_encrypt_ctr32", "--max-steps", "1200"});
    EXPECT_GT(run.summary.at("rule_sources").at("code"), 100);
}
#endif

TEST(Step, FalseCfiFailsBlamesTheTablesAndCanBeReplayedOrAccepted) {
    const TemporaryFolder folder;
    const Verification run = run_steps({program("false_cfi")}, {"--replay-dir", folder.path()});
    EXPECT_EQ(run.outcome.status, 1);
    EXPECT_THAT(places(run, "table_faults"), ElementsAre("call_with_false_cfi"));
    EXPECT_EQ(run.summary.at("table_faults").at(0).at("count"), run.count("mismatches"));
    EXPECT_THAT(run.outcome.err, HasSubstr("the tables are to blame"));
    const std::string replay = run.findings.at(0).at("replay");
    EXPECT_EQ(run_ustack({"replay", replay}).status, 1);

    const std::string accepted = folder / "accepted";
    must(write_file(accepted, "false_cfi:call_with_false_cfi\n"));
    const Verification again = run_steps({program("false_cfi")}, {"--accept", accepted});
    expect_clean(again);
    EXPECT_EQ(again.count("accepted"), run.count("mismatches"));
    EXPECT_EQ(run_ustack({"replay", "--accept", accepted, replay}).status, 0);
}

TEST(Step, FromAFunctionsEntryToItsReturn) {
    const Verification run = step("misdescribed", {"-v", "--function", "call_with_marked_frame"});
    expect_all_complete(run);
    const auto function = [](const Json &finding) {
        return finding.at("shadow").at("frames").at(0).at("symbol");
    };
    EXPECT_EQ(function(run.findings.front()), "call_with_marked_frame");
    EXPECT_EQ(function(run.findings.back()), "call_with_marked_frame");
    EXPECT_EQ(run.findings.front().at("shadow").at("frames").size(), 4U);
    EXPECT_LT(run.count("stacks"), 20U);
}

TEST(Step, FunctionOfALibraryThatAChildLoadsLater) {
    const Verification run = step_command(
        {"sh", "-c", R"("$0" plain "$1"; exit $?)", program("mappings"), program("plugin.so")},
        {"-v", "--function", "plugin_call", "--max-steps", "50"});
    EXPECT_EQ(run.count("complete"), 50U);
    EXPECT_EQ(run.findings.at(0).at("kernel").at("frames").at(0).at("path"), program("plugin.so"));
}

TEST(Step, FunctionThatIsNeverReachedIsUnusable) {
    for (const auto &[function, cause] :
         {std::pair("no_such", "with the symbol no_such"), {"call_from_hole", "never called"}}) {
        const Outcome outcome =
            run_ustack({"verify", "--step", "--function", function, "--", program("misdescribed")});
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
}

TEST(Step, ShowsProgressOnATerminal) {
    const Outcome outcome =
        run({"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", staged("bin/ustack"),
             "verify", "--step", "--", program("misdescribed")});
    EXPECT_THAT(outcome.out, HasSubstr("\r1 steps, 0 wrong, in _start"));
}

} // namespace
} // namespace ustack::test
