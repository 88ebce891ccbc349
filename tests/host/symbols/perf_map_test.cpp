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

TEST(PerfMap, IsNeverALinkToAnotherFile) {
    const TemporaryFolder folder;
    must(write_file(folder / "private", "1000 10 secret\n"));
    std::filesystem::create_symlink(folder / "private", folder / "perf-1.map");
    EXPECT_FALSE(symbols::open_perf_map(folder / "perf-1.map"));
}

} // namespace
} // namespace ustack::test
