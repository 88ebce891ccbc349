// SPDX-License-Identifier: GPL-2.0-only
// Event names, and commands that wait for their triggers.
#include "client/command.hpp"
#include "client/trigger.hpp"
#include "support/test.hpp"

#include <csignal>
#include <linux/perf_event.h>

namespace ustack::client {
namespace {

using test::must;
using testing::FieldsAre;
using testing::HasSubstr;

auto parsed(std::string_view spelling) {
    const Trigger trigger = must(parse_trigger(spelling));
    return std::tuple(trigger.type, trigger.config, trigger.flags, trigger.period);
}

TEST(Triggers, AreSpelledAsInPerf) {
    constexpr unsigned rate = USTACK_TRIGGER_FREQUENCY;
    EXPECT_THAT(parsed("cpu-clock"),
                FieldsAre(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, rate, 999));
    EXPECT_THAT(parsed("page-faults:u"), FieldsAre(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS,
                                                   USTACK_TRIGGER_EXCLUDE_KERNEL, 1));
    EXPECT_THAT(parsed("cycles:k"), FieldsAre(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES,
                                              rate | USTACK_TRIGGER_EXCLUDE_USER, 999));
    EXPECT_THAT(parsed("LLC-store-misses:uk"), FieldsAre(PERF_TYPE_HW_CACHE, 0x10102, rate, 999));
    EXPECT_THAT(parsed("r01c2"), FieldsAre(PERF_TYPE_RAW, 0x1c2, rate, 999));
}

TEST(Triggers, MistakesAreNamed) {
    EXPECT_THAT(parse_trigger("cpu-clok").error().message, HasSubstr("unknown event 'cpu-clok'"));
    EXPECT_THAT(parse_trigger("").error().message, HasSubstr("unknown event"));
    EXPECT_THAT(parse_trigger("../..:x").error().message, HasSubstr("unknown event"));
    EXPECT_THAT(parse_trigger("cycles:ppp").error().message, HasSubstr("unknown modifier 'ppp'"));
}

Result<int> run(const std::vector<std::string> &arguments) {
    Command command = USTACK_TRY(Command::prepare(arguments));
    USTACK_TRY(command.start());
    return command.wait();
}

TEST(Commands, GiveTheirStatusAsAShellWould) {
    EXPECT_EQ(must(run({"sh", "-c", "exit 3"})), 3);
    EXPECT_EQ(must(run({"sh", "-c", "kill -KILL $$"})), 128 + SIGKILL);
    EXPECT_EQ(run({"/no/such/program"}).error().code, ENOENT);
}

TEST(Commands, NeverRunUnlessStarted) {
    const test::TemporaryFolder folder;
    const int pid = must(Command::prepare({"touch", folder / "ran"})).pid();
    EXPECT_NE(kill(pid, 0), 0);
    EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

} // namespace
} // namespace ustack::client
