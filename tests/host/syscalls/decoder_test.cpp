// SPDX-License-Identifier: GPL-2.0-only
// Values as a real compiler lays them out, in both byte orders, and payloads of random bytes.
#include "elf/elf_file.hpp"
#include "specimen/calls.hpp"
#include "support/test.hpp"

#include <csignal>
#include <poll.h>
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

TEST_P(SyscallValues, ShowAZeroThatHasAName) {
    EXPECT_EQ(calls.as_text(calls.call("getppid"), with_memory(std::string(16, '\0'))),
              "{whole=IDLE, bits=IDLE, nested=[{inner=IDLE}]} = 0");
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

// Calls of this machine, each with one struct at `address`.
class IgnoredMembers : public testing::Test {
protected:
    template <typename T>
    std::string line(std::string_view name, const syscalls::Arguments &arguments, const T &before,
                     const std::optional<std::type_identity_t<T>> &after = std::nullopt) {
        const auto memory_of = [](const T &value) {
            return excerpt(address, {reinterpret_cast<const char *>(&value), sizeof value});
        };
        const std::string at_entry = memory_of(before);
        const std::string at_exit = memory_of(after.value_or(before));
        const syscalls::Invocation invocation{
            .arguments = arguments, .result = 0, .at_entry = at_entry, .at_exit = at_exit};
        const syscalls::Call &call = calls.call(name, arguments);
        json = calls.as_json(call, invocation)["args"];
        return calls.as_text(call, invocation);
    }

    SpecimenCalls calls{staged("programs/syscall_types_x86_64.o")};
    nlohmann::json json;
};

TEST_F(IgnoredMembers, OfALockDependOnTheCommandAndItsAnswer) {
    const struct flock wanted{.l_type = F_RDLCK, .l_len = 9, .l_pid = 12345};
    const std::string shown = "{l_type=F_RDLCK, l_whence=SEEK_SET, l_len=9";
    EXPECT_EQ(line("fcntl", {3, F_SETLK, address}, wanted), "3, F_SETLK, " + shown + "} = 0");
    EXPECT_EQ(json["operand"].at("l_pid"), nullptr);
    EXPECT_EQ(line("fcntl", {3, F_OFD_SETLK, address}, wanted),
              "3, F_OFD_SETLK, " + shown + ", l_pid=12345} = 0");
    EXPECT_EQ(line("fcntl", {3, F_GETLK, address}, wanted, {{.l_type = F_WRLCK, .l_pid = 7}}),
              "3, F_GETLK, " + shown +
                  "} = 0 (operand={l_type=F_WRLCK, l_whence=SEEK_SET, l_pid=7})");
    EXPECT_EQ(line("fcntl", {3, F_GETLK, address}, wanted, {{.l_type = F_UNLCK, .l_pid = 12345}}),
              "3, F_GETLK, " + shown + "} = 0 (operand={l_type=F_UNLCK, l_whence=SEEK_SET})");
}

TEST_F(IgnoredMembers, OfOtherStructsAreLeftOutToo) {
    EXPECT_EQ(line("poll", {address, 1}, pollfd{4, POLLIN, POLLIN}),
              "[{fd=4, events=POLLIN}], 1 = 0 (set=[{fd=4, events=POLLIN, revents=POLLIN}])");
    EXPECT_EQ(line("sigaltstack", {address}, stack_t{.ss_flags = SS_DISABLE, .ss_size = 77}),
              "{ss_flags=SS_DISABLE} = 0");
    sigevent event{.sigev_signo = SIGALRM, .sigev_notify = SIGEV_SIGNAL};
    event._sigev_un._tid = 77;
    EXPECT_EQ(line("timer_create", {CLOCK_MONOTONIC, address}, event),
              "CLOCK_MONOTONIC, {sigev_signo=SIGALRM, sigev_notify=SIGEV_SIGNAL} = 0");
}

INSTANTIATE_TEST_SUITE_P(ByteOrders, SyscallValues, testing::Values("x86_64", "s390x"),
                         [](const auto &test) { return test.param; });

} // namespace
} // namespace ustack::test
