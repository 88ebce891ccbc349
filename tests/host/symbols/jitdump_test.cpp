// SPDX-License-Identifier: GPL-2.0-only
// The reader of jit-PID.dump.
#include "support/test.hpp"
#include "symbols/jitdump.hpp"

namespace ustack::test {
namespace {

struct Load {
    std::uint64_t time;
    std::uint64_t address;
    std::string name;
};

// Each function has 16 bytes.
symbols::JitDump dump_of(bool counts_cycles, const std::vector<Load> &loads) {
    std::string bytes;
    const auto put = [&]<typename Word>(std::initializer_list<Word> words) {
        bytes.append(reinterpret_cast<const char *>(words.begin()), words.size() * sizeof(Word));
    };
    put({0x4a695444, 1, 40, 0, 0, 0});
    put({0UL, counts_cycles ? 1UL : 0UL});
    for (const auto &[time, address, name] : loads) {
        put({0, static_cast<int>(56 + name.size() + 1 + 16)});
        put({time, 0UL, address, address, 16UL, 0UL});
        bytes += name + std::string(1 + 16, '\0');
    }
    symbols::JitDump dump(0);
    must(dump.read_on([&](std::uint64_t start, std::size_t size)
                          -> Result<std::string> { return bytes.substr(start, size); },
                      bytes.size(), SIZE_MAX));
    return dump;
}

std::string name_at(const symbols::JitDump &dump, std::uint64_t address, std::uint64_t time) {
    return symbols::name_of(dump.find(address, time), address).symbol;
}

TEST(JitDump, NamesAnAddressByItsTime) {
    const auto dump = dump_of(false, {{100, 0x1000, "first"}, {200, 0x1008, "second"}});
    EXPECT_EQ(name_at(dump, 0x1008, 99), "");
    EXPECT_EQ(name_at(dump, 0x1008, 199), "first");
    EXPECT_EQ(name_at(dump, 0x1008, 200), "second");
}

TEST(JitDump, WithoutTimesItNamesOnlyCodeThatStayed) {
    const auto dump = dump_of(true, {{100, 0x1000, "first"},
                                     {200, 0x1008, "second"},
                                     {300, 0x1018, "next"},
                                     {400, 0xff0, "previous"}});
    EXPECT_EQ(name_at(dump, 0x1000, 0), "first");
    EXPECT_EQ(name_at(dump, 0x1008, 0), "[replaced code]");
    EXPECT_EQ(name_at(dump, 0x1018, 0), "next");
    EXPECT_EQ(name_at(dump, 0xfff, 0), "previous");
}

} // namespace
} // namespace ustack::test
