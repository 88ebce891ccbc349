// SPDX-License-Identifier: GPL-2.0-only
// The reader of perf-PID.map.
#include "support/test.hpp"
#include "symbols/perf_map.hpp"

namespace ustack::test {
namespace {

using symbols::PerfMap;

TEST(PerfMap, CoversExactlyItsRanges) {
    const PerfMap map("1000 10 first\n1010 10 second one\n");
    EXPECT_FALSE(map.name(0xfff, true));
    EXPECT_EQ(map.name(0x100f, true).symbol, "first");
    EXPECT_EQ(map.name(0x1010, true).symbol, "second one");
    EXPECT_EQ(map.name(0x1010, false).symbol, "first");
    EXPECT_FALSE(map.name(0x1020, true));
}

TEST(PerfMap, LaterCodeReplacesEarlier) {
    const PerfMap map("1000 100 old\n1040 10 new\n");
    EXPECT_EQ(map.name(0x103f, true).symbol, "old");
    EXPECT_EQ(map.name(0x1040, true).symbol, "new");
    EXPECT_EQ(map.name(0x1050, true).symbol, "old");
    EXPECT_EQ(map.name(0x1050, true).offset, 0x50);
    EXPECT_EQ(PerfMap("1040 10 old\n1000 100 new\n").name(0x1040, true).symbol, "new");
}

TEST(PerfMap, ReadsEachRuntimesSpelling) {
    for (const char *contents :
         {"0x00007f00 0x000000a0 run it\n", "7F00 A0 run it", "7f00\ta0\trun it\r\n",
          "\n  7f00   a0  run it  \n\n", "7f00 a0 run it\n7f00 0 empty\n"}) {
        const PerfMap map(contents);
        EXPECT_EQ(map.name(0x7f9f, true).symbol, "run it") << contents;
        EXPECT_EQ(map.damage(), "") << contents;
    }
}

TEST(PerfMap, CountsTheLinesThatItSkips) {
    const PerfMap map("1000 10 good\nrubbish\nffffffffffffffff 10 wraps\n2000 10\n3000 10 fine\n");
    EXPECT_EQ(map.name(0x3000, true).symbol, "fine");
    EXPECT_EQ(map.damage(), "line 2 is not 'START SIZE NAME' in hexadecimal; lines skipped: 3");
}

TEST(PerfMap, ALastLineReplacesNothingBeforeItWasWritten) {
    PerfMap map("1000 10 first\n");
    map.add("1000 20 second\n", 500, true);
    EXPECT_EQ(map.name(0x1000, true, 499).symbol, "first");
    EXPECT_EQ(map.name(0x1000, true, 500).symbol, "second");
    EXPECT_EQ(map.name(0x1010, true, 499).symbol, "second");
}

TEST(PerfMap, DoesNotGuessWhichOfTwoFunctionsWasRunning) {
    PerfMap map("1000 10 first\n");
    map.add("1000 10 second\n2000 10 new\n3000 10 last\n", 500, true);
    EXPECT_EQ(map.name(0x1000, true, 499).symbol, "[replaced code]");
    EXPECT_EQ(map.name(0x1000, true, 500).symbol, "second");
    EXPECT_EQ(map.name(0x2000, true, 499).symbol, "new");

    map.add("2000 10 before an unfinished line\n", 600, false);
    EXPECT_EQ(map.name(0x2000, true, 599).symbol, "[replaced code]");

    map.add("3000 10 brief\n3000 10 lasting\n", 700, true);
    EXPECT_EQ(map.name(0x3000, true, 699).symbol, "[replaced code]");
    EXPECT_EQ(map.name(0x3000, true, 700).symbol, "lasting");
}

TEST(PerfMap, AFunctionThatIsListedAgainReplacesNothing) {
    PerfMap map("1000 10 first\n2000 10 old\n");
    map.add("2000 10 new\n", 400);
    map.add("1000 10 first\n2000 10 new\n3000 10 last\n", 500, true);
    EXPECT_EQ(map.name(0x1000, true, 0).symbol, "first");
    EXPECT_EQ(map.name(0x2000, true, 399).symbol, "[replaced code]");
    EXPECT_EQ(map.name(0x2000, true, 400).symbol, "new");
}

TEST(PerfMap, IsOnlyARegularFileOfItsOwnWithinTheRoot) {
    const TemporaryFolder folder;
    const auto open_after = [&](const std::string &script) -> std::string {
        EXPECT_EQ(run_shell(text("set -e; cd '{}'; rm -rf root; mkdir -p root/tmp outside; "
                                 "echo '1000 10 secret' >outside/perf-1.map; {}",
                                 folder.path(), script))
                      .status,
                  0);
        const auto file =
            symbols::open_perf_map(must(open_file(folder / "root", O_PATH)), "", 1, 0);
        return file ? "opened" : file.error().message;
    };
    using testing::HasSubstr;
    EXPECT_EQ(open_after("cp outside/perf-1.map root/tmp"), "opened");
    EXPECT_EQ(open_after("cp -r outside root; rmdir root/tmp; ln -s /outside root/tmp"), "opened");
    EXPECT_THAT(open_after("ln -s $PWD/outside/perf-1.map root/tmp"), HasSubstr("symbolic link"));
    EXPECT_THAT(open_after("ln outside/perf-1.map root/tmp"), HasSubstr("hard links"));
    EXPECT_THAT(open_after("mkfifo root/tmp/perf-1.map"), HasSubstr("not a regular file"));
    EXPECT_THAT(open_after("truncate -s 1025M root/tmp/perf-1.map"),
                HasSubstr("limit of 1024 MiB"));
    for (const std::string target : {"$PWD/outside", "../outside"})
        EXPECT_NE(open_after("rmdir root/tmp; ln -s " + target + " root/tmp"), "opened");
}

} // namespace
} // namespace ustack::test
