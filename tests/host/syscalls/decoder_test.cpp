// SPDX-License-Identifier: GPL-2.0-only
// Values as a real compiler lays them out, in both byte orders, and payloads of random bytes.
#include "elf/elf_file.hpp"
#include "specimen/calls.hpp"
#include "support/test.hpp"

#include <random>

namespace ustack::test {
namespace {

constexpr std::uint64_t address = 0x1000;

class SyscallValues : public testing::TestWithParam<std::string> {
protected:
    [[nodiscard]] std::string specimen_bytes() const {
        const elf::File file = must(elf::File::open(object));
        const elf::Bytes bytes = file.contents(*file.section(".rodata"));
        return {bytes.begin(), bytes.end()};
    }

    [[nodiscard]] syscalls::Invocation with_memory(const std::string &bytes) {
        memory = excerpt(address, bytes);
        return {.arguments = {address}, .result = 0, .at_entry = memory};
    }

    std::string object = staged("programs/syscall_types_" + GetParam() + ".o");
    SpecimenCalls calls{object};
    const syscalls::Call &call = calls.call("getpid");
    std::string memory;
};

TEST_P(SyscallValues, ShowEveryMemberThatIsNotZero) {
    EXPECT_EQ(calls.as_text(call, with_memory(specimen_bytes())),
              "{low=5, negative=-3, wide=1099511627777, colour=BLUE, unnamed=9, "
              R"(nested={deep={y=7}}, points=[0, {x=-1}], name="a\nb", as_int=4, )"
              "port=htons(8080)} = 0");
}

TEST_P(SyscallValues, ShowEveryMemberInJson) {
    EXPECT_EQ(calls.as_json(call, with_memory(specimen_bytes()))["args"]["value"],
              nlohmann::json::parse(R"({"first": 0, "low": 5, "unset": 0, "negative": -3,
                  "wide": 1099511627777, "colour": -2, "unnamed": 9,
                  "nested": {"blank": {"x": 0, "y": 0}, "deep": {"x": 0, "y": 7}},
                  "points": [{"x": 0, "y": 0}, {"x": -1, "y": 0}],
                  "name": "a\nb", "as_int": 4, "port": 8080})"));
}

TEST_P(SyscallValues, NeverHideABitOfAMemberNorPrintEmptyBraces) {
    const std::string zeroes(specimen_bytes().size(), '\0');
    ASSERT_EQ(calls.as_text(call, with_memory(zeroes)), "{ 0 } = 0");
    const nlohmann::json blank = calls.as_json(call, with_memory(zeroes));

    for (std::size_t bit = 0; bit < zeroes.size() * 8; ++bit) {
        std::string bytes = zeroes;
        bytes[bit / 8] = static_cast<char>(1 << bit % 8);
        const bool is_padding = calls.as_json(call, with_memory(bytes)) == blank;
        const std::string line = calls.as_text(call, with_memory(bytes));
        EXPECT_EQ(line.contains("{ 0 }"), is_padding) << line;
        EXPECT_FALSE(line.contains("{}")) << line;
    }
}

TEST_P(SyscallValues, StayAnAddressIfOnlyPartWasRead) {
    EXPECT_EQ(calls.as_text(call, with_memory(specimen_bytes().substr(0, 20))), "0x1000 = 0");
}

TEST_P(SyscallValues, OfRandomBytesStayText) {
    std::mt19937 random(7);
    for (int round = 0; round < 3000; ++round) {
        // Mostly zeroes, so that words are small enough to be addresses and lengths.
        std::string bytes(random() % 400, '\0');
        for (std::size_t at = 0; at < bytes.size(); ++at)
            bytes[at] = static_cast<char>(at < 8 || random() % 8 == 0 ? random() : 0);
        ASSERT_NO_THROW(calls.decode(bytes)) << "round " << round;
    }
}

INSTANTIATE_TEST_SUITE_P(ByteOrders, SyscallValues, testing::Values("x86_64", "s390x"),
                         [](const auto &test) { return test.param; });

} // namespace
} // namespace ustack::test
