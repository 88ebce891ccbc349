// SPDX-License-Identifier: GPL-2.0-only
// Signal frames, and the system calls that destroy the stack that they were made on.
#include "verification.hpp"

namespace ustack::test {
namespace {

using testing::Contains;

#ifdef __s390x__
constexpr const char *sigreturn_events =
    "syscalls:sys_enter_sigreturn,syscalls:sys_enter_rt_sigreturn";
#else
constexpr const char *sigreturn_events = "syscalls:sys_enter_rt_sigreturn";
#endif

TEST(Signals, EveryKindOfHandlerIsCrossed) {
    const Verification run = run_chains({program("signals")});
    expect_whole(run,
                 {"plain", "siginfo", "nested", "fault_at_entry", "alternate", "alternate_nested"});
    EXPECT_THAT(run.chain("plain").column("rule_source"), Contains("signal").Times(1));
    EXPECT_THAT(run.chain("nested").column("rule_source"), Contains("signal").Times(4));
    EXPECT_THAT(run.chain("alternate_nested").column("rule_source"), Contains("signal").Times(3));
}

TEST(Signals, SframeAloneCrossesThemToo) {
    const Verification run = run_chains({program("signals")}, {"--sources", "sframe"});
    expect_clean(run);
    // probe, handle, the trampoline, send, run, main, and main's caller.
    expect_cut(run.chain("plain"), 7, "no-rule");
    expect_cut(run.chain("siginfo"), 7, "no-rule");
}

TEST(Signals, TrapAtTheEndOfAFunctionNamesThatFunction) {
    // After probe, handle and the trampoline.
    constexpr std::size_t trapping_frame = 3;
    const Verification run = run_chains({program("traps"), "at_end"});
    expect_clean(run);
    EXPECT_GE(run.chains.size(), 6U);
    for (const Chain &chain : run.chains) {
        expect_whole(chain);
        EXPECT_EQ(chain.column("symbol").at(trapping_frame), chain.name);
    }
}

TEST(Signals, CallThroughAWildPointerKeepsItsCallers) {
    const Verification run = run_chains({program("traps"), "wild"});
    expect_whole(run, {"null", "null", "unmapped", "unmapped", "data", "data"});
    EXPECT_EQ(run.chain("unmapped").column("address").at(3), "0x1230");
    EXPECT_EQ(run.chain("unmapped").column("rule_source").at(3), "entry");
}

void expect_departure(const std::string &scenario, const std::string &system_call) {
    expect_whole(
        run_chains({program("departures"), scenario}, {}, "syscalls:sys_enter_" + system_call),
        {scenario});
}

TEST(Departures, Execve) {
    expect_departure("execve", "execve");
}

TEST(Departures, FailedExecve) {
    expect_departure("failed_execve", "execve");
}

TEST(Departures, ExecveFromASecondThread) {
    expect_departure("thread_execve", "execve");
}

TEST(Departures, ExecveInAVforkChild) {
    expect_departure("vfork", "execve");
}

TEST(Departures, ExitOfTheProcess) {
    expect_departure("exit_group", "exit_group");
}

TEST(Departures, ExitOfAThread) {
    expect_departure("thread_exit", "exit");
}

TEST(Departures, SigreturnIsMadeInTheTrampoline) {
    const Verification run = run_chains({program("departures"), "sigreturn"}, {}, sigreturn_events);
    expect_whole(run, {"sigreturn", "sigreturn"});
    for (const Chain &chain : run.chains)
        EXPECT_EQ(chain.column("rule_source").front(), "signal");
}

} // namespace
} // namespace ustack::test
