// SPDX-License-Identifier: GPL-2.0-only
// How a recording ends or fails, and what is left afterwards.
#include "profile.hpp"

#include <csignal>
#include <sys/mount.h>

namespace ustack::test {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

using Endings = Profile;

TEST_F(Endings, TheCommandKeepsItsStatusOutputAndSignals) {
    const Words look = {"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"};
    EXPECT_EQ(run(recorder(look)).out, run(look).out);
    EXPECT_EQ(run(recorder({"--", "ls", "/proc/self/fd"})).out, run({"ls", "/proc/self/fd"}).out);
    EXPECT_EQ(run(recorder({"--", "sh", "-c", "exit 7"})).status, 7);
    EXPECT_EQ(run(recorder({"--", "sh", "-c", "kill -USR1 $$"})).status, 128 + SIGUSR1);
}

TEST_F(Endings, TheCommandKeepsItsArgumentsAndLimits) {
    const Words echo{"printf", "%s|", "[a,b]", "[]", "[[aa]]", "--x=[1]", "-o", "--", ""};
    const std::string echoed = run(echo).out;
    for (Words command : {Words{"record", "-o", path}, {"trace", "-o", path}, {"verify"}}) {
        command.emplace_back("--");
        command.append_range(echo);
        EXPECT_THAT(run_ustack(command).out, testing::StartsWith(echoed)) << command[0];
    }
    const Words limits{"cat", "/proc/self/limits"};
    EXPECT_EQ(run(recorder(limits)).out, run(limits).out);
}

TEST_F(Endings, ALinkToTheRecordingStaysALink) {
    std::filesystem::create_symlink("elsewhere", path);
    EXPECT_THAT(record({"-e", on_getppid, "--", program("calls"), "1"}),
                testing::Not(testing::IsEmpty()));
    EXPECT_TRUE(std::filesystem::is_symlink(path));
    EXPECT_TRUE(std::filesystem::is_regular_file(folder / "elsewhere"));
}

TEST_F(Endings, ATerminalShowsALiveLineAndCtrlCEndsCleanly) {
    Background recording(recorder({"-e", on_getppid, "--", program("threads")}));
    recording.type("cc");
    recording.expect("\rustack: 2 samples in ");
    EXPECT_THAT(recording.expect("\r"), HasSubstr("100.0% complete, 0 lost"));
    recording.type("\3");
    recording.expect("; wrote ");
    EXPECT_EQ(recording.wait(), 128 + SIGINT);
    EXPECT_THAT(report(), SizeIs(2));
    EXPECT_EQ(warnings, "");
}

TEST_F(Endings, AnEarlierRecordingIsKept) {
    must(write_file(path, "earlier"));
    const Outcome mistyped = run(recorder({"--", "no-such-command"}));
    EXPECT_EQ(mistyped.status, 2);
    EXPECT_THAT(mistyped.err, HasSubstr("cannot run no-such-command"));
    EXPECT_EQ(run({"ls", folder.path()}).out, "ustack.data\n");
    EXPECT_EQ(must(read_file(path)), "earlier");

    EXPECT_THAT(run(recorder({"--", "true"})).err, HasSubstr("kept the earlier"));
    EXPECT_EQ(must(read_file(path + ".old")), "earlier");
}

TEST_F(Endings, AfterKill9ItOpensAndSaysSo) {
    Background recording(recorder({"-e", on_getppid, "--", program("threads")}));
    recording.type("ccc");
    recording.expect("3 samples");
    kill(recording.pid(), SIGKILL);
    recording.wait();
    EXPECT_THAT(those_in(report(), "calls"), SizeIs(3));
    EXPECT_THAT(warnings, HasSubstr("cut short"));
}

TEST_F(Endings, AFullDiskStopsTheRecordingButNotTheCommand) {
    ASSERT_EQ(mount("none", folder.path().c_str(), "tmpfs", 0, "size=4k"), 0);
    {
        Background recording(
            recorder({"-e", on_getppid, "--", "sh", "-c",
                      text("{0} 1; read go; {0} 4000; read go; echo survived", program("calls"))}));
        recording.expect("2 samples");
        recording.type("\n");
        recording.expect("recording has stopped early");
        recording.type("\n");
        recording.expect("survived");
        recording.expect("No space left on device");
        EXPECT_EQ(recording.wait(), 2);
    }
    EXPECT_THAT(those_in(report(), "original"), testing::Not(testing::IsEmpty()));
    EXPECT_THAT(warnings, HasSubstr("cut short"));
    EXPECT_EQ(umount(folder.path().c_str()), 0);
}

TEST_F(Endings, EveryLostSampleIsCounted) {
    const Samples samples =
        record({"-e", on_getppid, "--ring-size", "64K", "--", program("calls"), "1000", "freeze"});
    ASSERT_LT(samples.size(), 1000);
    EXPECT_THAT(warnings, HasSubstr(text(" {} samples were lost", 1000 - samples.size())));
    EXPECT_THAT(recorded.err, HasSubstr(text("lost {} samples", 1000 - samples.size())));
    for (const auto &sample : samples)
        EXPECT_TRUE(sample["end"] == "complete" || sample["missing"] == "lost") << sample;
}

TEST_F(Endings, WrongUsageNamesItsCauseAndRunsNothing) {
    const std::vector<std::pair<Words, std::string>> cases = {
        {{"-e", "cpu-clocks"}, "unknown event 'cpu-clocks'"},
        {{"-e", "syscalls:nothing"}, "unknown tracepoint"},
        {{"-e", program("calls") + ":nothing"}, "no function 'nothing'"},
        {{"-e", "/absent:main"}, "/absent: No such file"},
        {{"-p", "4000000"}, "no process 4000000"},
        {{"-G", "absent"}, "no cgroup 'absent'"},
        {{"-F", "0"}, "--freq"},
        {{"--ring-size", "1"}, "between 64K and 256M"},
    };
    for (auto [arguments, cause] : cases) {
        arguments.insert(arguments.end(), {"--", "touch", folder / "ran"});
        const Outcome outcome = run(recorder(arguments));
        EXPECT_EQ(outcome.status, 2) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
    EXPECT_THAT(run(recorder({})).err, HasSubstr("nothing to record"));
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

} // namespace
} // namespace ustack::test
