// SPDX-License-Identifier: GPL-2.0-only
// Names for generated code, from perf-PID.map and jit-PID.dump.
#include "profile.hpp"

#include <csignal>

namespace ustack::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Jit : public Profile {
protected:
    ~Jit() override { run_shell("rm -f /tmp/perf-*.map /var/tmp/jit-*.dump"); }

    // In `script`, jit is the program.
    [[nodiscard]] static Words running(const std::string &script) {
        return {"-e", on_getppid, "--",
                "sh", "-ec",      text("PATH='{}':$PATH; {}", program(""), script)};
    }

    Words sampled() {
        Words names;
        for (const nlohmann::json &sample : report({"--comm", "jit"}))
            names.push_back(names_of(sample).at(0));
        return names;
    }

    // Each key is typed once the recorder has this many samples, of which each shell causes one.
    Words names_from(const std::string &script, const std::vector<int> &keys = {}) {
        Background recording(recorder(running(script)));
        for (const int samples : keys) {
            recording.expect(text(" {} samples", samples));
            recording.type("\n");
        }
        const std::string printed = recording.rest();
        EXPECT_EQ(recording.wait(), 0) << printed;
        return sampled();
    }

    // A map for the pid 7777, which the guest does not reach by itself.
    void write_map(uid_t owner) const {
        must(write_file(map, "70000000 10 planted\n"));
        ASSERT_EQ(chown(map.c_str(), owner, 0), 0);
    }

    const std::string map = "/tmp/perf-7777.map";
};

TEST_F(Jit, NamesOutliveTheMap) {
    record(running("jit pid 7777 list generated call"));
    ASSERT_TRUE(std::filesystem::remove(map));
    const nlohmann::json frame = report({"--comm", "jit"}).at(0)["frames"].at(0);
    EXPECT_EQ(frame["path"], nullptr);
    EXPECT_EQ(frame["symbol"], "generated");
    EXPECT_EQ(frame["symbol_origin"], "perf_map");
}

TEST_F(Jit, EachSampleHasTheNameOfItsTimeEvenIfTheRecorderIsKilled) {
    Background recording(recorder(
        running("jit list first call key list second call key empty list third call key")));
    for (const char *count : {"2 samples", "3 samples"}) {
        recording.expect(count);
        recording.type("\n");
    }
    recording.expect("4 samples");
    EXPECT_THAT(run_shell(text("ls -l /proc/{}/fd", recording.pid())).out,
                testing::Not(HasSubstr("perf-")));
    kill(recording.pid(), SIGKILL);
    recording.wait();
    run_shell("rm /tmp/perf-*.map");
    EXPECT_THAT(sampled(), ElementsAre("first", "second", "third"));
}

TEST_F(Jit, ALateReaderStillTellsTheLastLineFromEarlierSamples) {
    EXPECT_THAT(names_from("exec jit stop list first call nap list second call cont"),
                ElementsAre("first", "second"));
}

TEST_F(Jit, ALateReaderSaysWhereItCannotTellWhichCodeRan) {
    EXPECT_THAT(
        names_from("exec jit stop list first call nap list second call nap list third call cont"),
        ElementsAre("[replaced code]", "[replaced code]", "third"));
}

TEST_F(Jit, ALineMayFollowItsSample) {
    EXPECT_THAT(names_from("jit call nap list late"), ElementsAre("late"));
}

TEST_F(Jit, EachProcessWithOnePidHasItsOwnNames) {
    EXPECT_THAT(
        names_from("jit pid 7777 list first call key; jit pid 7777 empty list second call", {2}),
        ElementsAre("first", "second"));
}

TEST_F(Jit, AnEarlierProcessesLinesNameNothing) {
    for (const std::string second : {"call", "other call"}) {
        EXPECT_THAT(
            names_from("jit pid 7777 empty list first call key; jit pid 7777 " + second, {2}),
            ElementsAre("first", "?"));
    }
    write_map(0);
    EXPECT_THAT(names_from("touch -d '1 minute ago' " + map + "; jit pid 7777 call"),
                ElementsAre("?"));
}

TEST_F(Jit, AContainersMapIsWithinItsRootAndUnderItsOwnPid) {
    EXPECT_THAT(
        names_from("unshare -mpf sh -c 'mount -t tmpfs none /tmp; exec jit list inside call key'",
                   {3}),
        ElementsAre("inside"));
}

TEST_F(Jit, OnlyTheProcessesUserAndRootCanNameItsFrames) {
    EXPECT_THAT(names_from("jit user 1000 list own call key", {2}), ElementsAre("own"));

    Background recording(recorder(running("jit pid 7777 user 1000 call key call key")));
    recording.expect("2 samples");
    write_map(1001);
    recording.type("\n");
    recording.expect("perf-7777.map: refused: it belongs to user 1001");
    recording.type("\n");
    ASSERT_EQ(recording.wait(), 0);

    // A map may be written after the recording.
    ASSERT_EQ(run({"touch", "-d", "1 minute", map}).status, 0);
    EXPECT_THAT(sampled(), ElementsAre("?", "?"));
    EXPECT_THAT(warnings, HasSubstr("refused: it belongs to user 1001"));
    ASSERT_EQ(chown(map.c_str(), 1000, 0), 0);
    EXPECT_THAT(sampled(), ElementsAre("planted", "planted"));
}

TEST_F(Jit, AUsersMapCountsEvenIfItsProcessEndedUnseen) {
    EXPECT_THAT(names_from("kill -STOP $PPID; jit user 1000 list own call; kill -CONT $PPID"),
                ElementsAre("own"));
}

TEST_F(Jit, CodeInAMemfdIsNamedOrElseTheWarningSaysWhatItNeeds) {
    EXPECT_THAT(names_from("jit memfd list shared call"), ElementsAre("shared"));
    EXPECT_THAT(names_from("jit memfd call"), ElementsAre("?"));
    EXPECT_THAT(warnings, HasSubstr("no perf-PID.map lists the code in it"));
    EXPECT_THAT(warnings, testing::Not(HasSubstr("--build-id")));
}

TEST_F(Jit, CodeIsNamedInEveryKindOfMemory) {
    Words kinds{"shared", "zero", "sysv", "file"};
    // The emulated s390x has no huge pages.
    const bool has_huge_pages = std::endian::native == std::endian::little;
    if (has_huge_pages) {
        kinds.emplace_back("huge");
        must(write_file("/proc/sys/vm/nr_hugepages", "1"));
    }
    std::string script = ":";
    for (const std::string &kind : kinds)
        script += text("; jit {0} list {0} call", kind);
    EXPECT_EQ(names_from(script), kinds);
    if (has_huge_pages)
        must(write_file("/proc/sys/vm/nr_hugepages", "0"));
}

TEST_F(Jit, AChildHasItsParentsNamesUntilItListsItsOwn) {
    EXPECT_THAT(names_from("jit list parents fork call key list own call key", {2, 3}),
                ElementsAre("parents", "own"));
}

TEST_F(Jit, ADumpNamesEachSampleByItsTimeHoweverLateItIsFlushed) {
    EXPECT_THAT(names_from("jit dump first call dump second call call dump third call key", {5}),
                ElementsAre("first", "second", "second", "third"));
    EXPECT_EQ(report({"--comm", "jit"}).at(0)["frames"][0]["symbol_origin"], "jitdump");
}

TEST_F(Jit, AContainersDumpIsReadAfterItHasEnded) {
    EXPECT_THAT(
        names_from(
            "unshare -mpf sh -c 'mount -t tmpfs none /var/tmp; exec jit dump inside call key'",
            {3}),
        ElementsAre("inside"));
}

TEST_F(Jit, TraceNamesEachCallByItsTime) {
    const Outcome traced =
        run_ustack({"trace", "--json", "-k", "-e", "getppid", "--", program("jit"), "list", "first",
                    "call", "nap", "list", "second", "call"});
    Words names;
    for (const nlohmann::json &call : traced.json_lines())
        names.push_back(names_of(call).at(0));
    EXPECT_THAT(names, ElementsAre("first", "second")) << traced;
}

} // namespace
} // namespace ustack::test
