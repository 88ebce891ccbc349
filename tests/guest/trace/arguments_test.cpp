// SPDX-License-Identifier: GPL-2.0-only
// What is copied from a call's memory, and how it reads.
#include "trace.hpp"

namespace ustack::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

const std::string no_file = " = -1 ENOENT (No such file or directory)";
const std::string bad_address = " = -1 EFAULT (Bad address)";
const std::string exited = "+++ exited with 0 +++";

const Words timer_lines{"setitimer(ITIMER_REAL, {it_interval={tv_usec=5000}, "
                        "it_value={tv_usec=5000}}, NULL) = 0",
                        "setitimer(ITIMER_REAL, { 0 }, NULL) = 0", exited};

TEST(TraceStructs, NestInFullWhenLaunched) {
    EXPECT_EQ(launch({"-e", "setitimer"}, scenario("timers")).lines(), timer_lines);
}

TEST(TraceStructs, NestInFullWhenAttached) {
    EXPECT_EQ(Attachment({"-e", "setitimer"}, "timers").finish().lines(), timer_lines);
}

TEST(TraceStructs, ShowZeroMembersOnRequestAndInJson) {
    EXPECT_EQ(launch({"-v", "-e", "setitimer"}, scenario("timers")).lines().at(1),
              "setitimer(ITIMER_REAL, {it_interval={tv_sec=0, tv_usec=0}, "
              "it_value={tv_sec=0, tv_usec=0}}, NULL) = 0");

    const Json call = launch({"--json", "-e", "setitimer"}, scenario("timers")).calls().at(0);
    EXPECT_EQ(call["args"], Json::parse(R"({"which": 0, "value": {
        "it_interval": {"tv_sec": 0, "tv_usec": 5000},
        "it_value": {"tv_sec": 0, "tv_usec": 5000}}, "ovalue": null})"));
    EXPECT_EQ(call["syscall"], "setitimer");
    EXPECT_EQ(call["comm"], "scenarios");
    EXPECT_EQ(call["result"], 0);
    for (const char *field : {"time", "pid", "tid", "duration"})
        EXPECT_GT(call.at(field), 0) << field;
}

TEST(TraceStrings, ShowThoughTheirPagesAreNotResident) {
    const Traced traced = launch({"-e", "chdir,write"}, scenario("cold"));
    EXPECT_EQ(traced.status, 0) << traced.output;
    EXPECT_THAT(traced.lines(),
                ElementsAre(R"(chdir("/not/mapped"))" + no_file, R"(chdir("/read/late"))" + no_file,
                            MatchesRegex(R"(write\(-1, 0x[0-9a-f]+, 4\) = -1 EBADF .*)"), exited));
}

TEST(TraceStrings, AreEscapedCutOrLeftAsAddresses) {
    EXPECT_THAT(launch({"-s", "5", "-e", "chdir,write"}, scenario("pointers")).lines(),
                ElementsAre("chdir(NULL)" + bad_address, "chdir(0x10)" + bad_address,
                            R"(chdir("xxx"...))" + bad_address,
                            R"(chdir("/\33[2J\n\377\""))" + no_file,
                            HasSubstr(R"(write(-1, "xxxxx"..., 100))"),
                            HasSubstr(R"(write(-1, "xxxxx"..., 18446744073709551615))"), exited));
}

TEST(TraceStrings, SayInJsonWhatIsMissing) {
    const auto calls = launch({"--json", "-e", "chdir,write"}, scenario("pointers")).calls();
    ASSERT_EQ(calls.size(), 6U);
    EXPECT_EQ(calls[0]["args"]["filename"], nullptr);
    EXPECT_EQ(calls[1]["unreadable"], Json::array({"filename"}));
    EXPECT_EQ(calls[1]["errno"], "EFAULT");
    EXPECT_EQ(calls[4]["cut"], Json::array({"buf"}));
}

TEST(TraceLimits, OnItemsPiecesAndBytesAreReachedAndMarked) {
    const auto calls =
        launch({"--json", "-s", "65536", "-e", "writev,sendmmsg"}, scenario("large")).calls();
    ASSERT_EQ(calls.size(), 6U);
    for (std::size_t i = 0; i < calls.size(); i++)
        EXPECT_EQ(calls[i].contains("cut") || calls[i].contains("unreadable"), i % 2 == 1) << i;
    EXPECT_EQ(calls[0]["args"]["vec"].size(), 1024U);
    EXPECT_EQ(calls[4]["args"]["vec"][3]["iov_base"], std::string(65536 - 64, 'x'));
}

TEST(TraceStrings, OfExecveOutliveTheirProgram) {
    const Traced traced =
        launch({"--json", "-e", "execve"}, {"env", "-i", "A=b", "/bin/true", "é"});
    const auto calls = traced.calls();
    ASSERT_EQ(calls.size(), 2U) << traced.trace;
    EXPECT_EQ(
        calls[1]["args"],
        Json::parse(R"({"filename": "/bin/true", "argv": ["/bin/true", "é"], "envp": ["A=b"]})"));
}

TEST(TraceWithoutBtf, PrintsNumbersAndWarnsOnce) {
    const Outcome outcome = run(
        {"unshare", "--mount", "sh", "-ec",
         R"(for folder in /sys/kernel/btf /boot; do [ ! -d $folder ] || mount -t tmpfs none $folder; done; exec "$@")",
         "sh", staged("bin/ustack"), "trace", "-e", "chdir", "--", scenario("pointers")[0],
         "pointers"});
    const Words lines = lines_of(outcome.err);
    ASSERT_EQ(lines.size(), 6U) << outcome;
    EXPECT_THAT(lines[0], MatchesRegex("ustack: no usable BTF.*arguments print as numbers"));
    EXPECT_THAT(lines[4], MatchesRegex(R"(chdir\(0x[0-9a-f]+\) += -1 ENOENT.*)"));
}

#ifdef __x86_64__
TEST(TraceOf32BitCalls, NeverUsesThe64BitTable) {
    const Traced all = launch({}, scenario("uses_32_bits"));
    EXPECT_THAT(all.trace, HasSubstr("syscall32_64("));
    EXPECT_THAT(all.trace, Not(HasSubstr("semget")));

    const Traced chosen = launch({"-e", "semget"}, scenario("uses_32_bits"));
    EXPECT_THAT(chosen.lines(), ElementsAre(exited));
    EXPECT_THAT(chosen.output, HasSubstr("1 calls of 32-bit code were left out"));
}
#endif

} // namespace
} // namespace ustack::test
