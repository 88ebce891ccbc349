// SPDX-License-Identifier: GPL-2.0-only
// The oracle finds the same mappings by ioctl as in the text of /proc/PID/maps.
#include "oracle/maps.hpp"
#include "support/test.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace ustack::test {
namespace {

using Access = oracle::Maps::Access;

TEST(OracleMaps, TheTextKeepsEveryName) {
    const TemporaryFolder folder;
    const std::uint64_t page = getpagesize();
    for (const char *name : {"two  spaces ", "line\nbreak", "line\\012break"}) {
        must(write_file(folder / name, std::string(2 * page, 'x')));
        const Fd file = must(open_file(folder / name));
        void *code = mmap(nullptr, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), page);
        const auto start = reinterpret_cast<std::uint64_t>(code);
        oracle::Maps maps = must(oracle::Maps::open("/proc/self"));
        const oracle::Area expected{start, start + page, page, true, folder / name};
        EXPECT_EQ(maps.find(start + 1, Access::execute, false), expected);
        EXPECT_EQ(maps.find_in_text(start + 1, Access::execute, false), expected);

        mprotect(code, page, PROT_NONE);
        maps.forget();
        EXPECT_EQ(maps.find_in_text(start, Access::read, false), std::nullopt);
        munmap(code, page);
    }
}

TEST(OracleMaps, BothWaysListTheSameCode) {
    oracle::Maps maps = must(oracle::Maps::open("/proc/self"));
    std::uint64_t address = 0;
    std::vector<std::string> names;
    while (const auto area = maps.find_in_text(address, Access::execute, true)) {
        EXPECT_EQ(maps.find(address, Access::execute, true), area);
        names.push_back(area->name);
        address = area->end;
    }
    EXPECT_EQ(maps.find(address, Access::execute, true), std::nullopt);
    EXPECT_THAT(names, testing::Contains("[vdso]"));
}

} // namespace
} // namespace ustack::test
