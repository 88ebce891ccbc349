// SPDX-License-Identifier: GPL-2.0-only
// Whom a trace follows, how it ends, and what it says of calls that block or are lost.
#include "trace.hpp"

#include <csignal>

namespace ustack::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

TEST(TraceCommand, FollowsChildrenOnlyOnRequest) {
    const Traced alone = launch({"-e", "chdir"}, scenario("forks"));
    EXPECT_EQ(alone.status, 7);
    EXPECT_THAT(alone.lines(),
                ElementsAre(StartsWith(R"(chdir("/parent"))"), "+++ exited with 7 +++"));

    EXPECT_THAT(launch({"-f", "-e", "chdir"}, scenario("forks")).lines(),
                ElementsAre(MatchesRegex(R"(\[pid [0-9]+\] chdir\("/child"\).*)"),
                            HasSubstr("+++ exited with 2 +++"), HasSubstr("/parent"),
                            HasSubstr("+++ exited with 7 +++")));
}

TEST(TraceCommand, PassesOnADeathBySignal) {
    const Traced traced = launch({"-e", "chdir"}, scenario("is_killed"));
    EXPECT_EQ(traced.status, 128 + SIGTERM);
    EXPECT_THAT(traced.lines(), ElementsAre("+++ killed by SIGTERM +++"));
}

TEST(TraceCommand, KeepsTheProgramsOutputOutOfItsJson) {
    const Outcome outcome = run_ustack({"trace", "--json", "-e", "write", "--", "echo", "hello"});
    EXPECT_EQ(outcome.err, "hello\n");
    ASSERT_EQ(outcome.json_lines().size(), 1U) << outcome;
    EXPECT_EQ(outcome.json_lines()[0]["args"]["buf"], "hello\n");
}

TEST(TraceCommand, PicksCallsByClass) {
    const TemporaryFolder folder;
    std::set<std::string> names;
    for (const Json &call :
         launch({"--json", "-e", "%network"}, {staged("programs/trace/common"), folder.path()})
             .calls())
        names.insert(call["syscall"]);
    EXPECT_THAT(names, ElementsAre("accept4", "bind", "connect", "getpeername", "getsockname",
                                   "getsockopt", "listen", "recvfrom", "recvmsg", "sendmsg",
                                   "sendto", "setsockopt", "shutdown", "socket", "socketpair"));
}

TEST(TraceCommand, SumsUp) {
    const auto totals = launch({"-c", "--json", "-e", "chdir"}, scenario("pointers")).calls();
    ASSERT_EQ(totals.size(), 1U);
    EXPECT_EQ(totals[0]["calls"], 4);
    EXPECT_EQ(totals[0]["errors"], 4);
    EXPECT_THAT(launch({"-c", "-e", "getppid"}, scenario("floods")).lines(),
                Contains(MatchesRegex(".* 20000 +getppid")));
}

TEST(TraceCommand, NamesWhatItCannotTrace) {
    for (const auto &[arguments, cause] : std::initializer_list<std::pair<Words, const char *>>{
             {{"trace", "-e", "opneat", "--", "true"}, "the nearest are openat"},
             {{"trace", "-p", "2"}, "kernel thread"},
             {{"trace", "-p", "2000000000"}, "No such process"},
             {{"trace"}, "give a command or -p"}}) {
        const Outcome outcome = run_ustack(arguments);
        EXPECT_EQ(outcome.status, 2) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
}

TEST(TraceOfABlockedCall, IsUnfinishedAndThenResumed) {
    Attachment attachment({"-e", "read"}, "floods");
    attachment.program.type("1");
    wait_until([&] { return attachment.trace_so_far().contains("unfinished"); });
    EXPECT_THAT(attachment.finish().trace,
                MatchesRegex(R"(<\.\.\. read resumed>0, "1", [0-9]+\) += 1[^)]*)"
                             R"(read\(0, <unfinished \.\.\.>.)"
                             R"(<\.\.\. read resumed>"\\n", [0-9]+\) += 1 <.*)"));
}

TEST(TraceOfABlockedCall, GetsItsStackWhenTheTracerLeavesAndGoesOnUndisturbed) {
    Attachment attachment({"--json", "-k", "-e", "read"}, "floods");
    attachment.program.type("1");
    attachment.program.expect("ready");
    attachment.program.wait_until_asleep();
    attachment.tracer->type("\3");
    const Traced traced = attachment.result();
    EXPECT_EQ(traced.status, 0);
    ASSERT_EQ(traced.calls().size(), 2U) << traced.trace;
    const Json blocked = traced.calls()[1];
    EXPECT_EQ(blocked["result"], nullptr);
    EXPECT_EQ(blocked["end"], "complete");

    attachment.program.wait_until_asleep();
    attachment.program.type("2");
    EXPECT_EQ(attachment.program.wait(), 0);
}

TEST(TraceOutput, ThatFailsLetsTheCommandFinish) {
    const TemporaryFolder folder;
    const Outcome outcome =
        run_shell(text("ustack trace -o /dev/full -- sh -c 'sleep 1; touch {0}' || echo $?; ls {0}",
                       folder / "done"));
    EXPECT_EQ(outcome.out, text("2\n{}\n", folder / "done"));
    EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

TEST(TraceLoss, IsCountedExactlyAndShownInPlace) {
    Attachment attachment({"--json", "--buffer-size", "64K", "-e", "getppid,chdir"}, "floods");
    kill(attachment.tracer->pid(), SIGSTOP);
    attachment.program.type("1");
    attachment.program.expect("ready");
    kill(attachment.tracer->pid(), SIGCONT);
    wait_until([&] { return !attachment.trace_so_far().empty(); });
    attachment.tracer->wait_until_asleep();
    const Traced traced = attachment.finish();

    int shown = 0;
    int lost = 0;
    const std::vector<Json> lines = traced.calls();
    for (const Json &line : lines) {
        shown += line.value("syscall", "") == "getppid" && line["result"] != nullptr ? 1 : 0;
        lost += line.value("lost", 0);
    }
    EXPECT_GT(lost, 0);
    EXPECT_EQ(shown + lost, 20000);
    EXPECT_EQ(lines.back().value("syscall", ""), "chdir");
    EXPECT_THAT(traced.output, HasSubstr(text("lost {} calls", lost)));
}

} // namespace
} // namespace ustack::test
