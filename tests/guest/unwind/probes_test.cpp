// SPDX-License-Identifier: GPL-2.0-only
// Uprobes move the PC, and uretprobes replace return addresses. Neither may show.
#include "elf/elf_file.hpp"
#include "verification.hpp"

namespace ustack::test {
namespace {

using testing::ElementsAre;

class Probes : public testing::Test {
protected:
    void TearDown() override {
        for (const std::string &name : defined_)
            control("-:probed/" + name);
    }

    std::string offset_of(const std::string &function) const {
        const std::vector<elf::Symbol> symbols = file_.symbols(SHT_SYMTAB);
        const auto symbol = std::ranges::find(symbols, function, &elf::Symbol::name);
        return text("{:#x}",
                    std::to_underlying(file_.to_offset(ElfAddress{symbol->address}).value()));
    }

    // `kind` is 'p' for the entry and 'r' for the return. Returns the event's name.
    std::string define(char kind, const std::string &function) {
        const std::string &name = defined_.emplace_back(text("{}_{}", kind, function));
        control(text("{}:probed/{} {}:{}", kind, name, file_.path(), offset_of(function)));
        return "probed:" + name;
    }

    std::vector<Chain> stacks(const std::string &events) const {
        const Verification run = run_verify({"-v", "-e", events}, {file_.path()});
        expect_clean(run);
        EXPECT_EQ(run.count("complete"), run.count("stacks")) << run;
        std::vector<Chain> found;
        found.reserve(run.findings.size());
        for (const Json &finding : run.findings)
            found.push_back({.finding = finding});
        return found;
    }

    static Words innermost(const Chain &stack, std::size_t count) {
        Words functions = stack.column("symbol");
        functions.resize(count);
        return functions;
    }

private:
    static void control(const std::string &line) {
        const std::string path = "/sys/kernel/tracing/uprobe_events";
        must(write_all(must(open_file(path, O_WRONLY | O_APPEND)).get(), line + "\n", path));
    }

    elf::File file_ = must(elf::File::open(program("probed")));
    Words defined_;
};

TEST_F(Probes, EntryProbeStandsOnTheFirstByte) {
    const std::vector<Chain> found = stacks(define('p', "c"));
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].column("offset").front(), offset_of("c"));
    EXPECT_THAT(innermost(found[0], 4), ElementsAre("c", "b", "a", "main"));
}

TEST_F(Probes, ReturnProbesLeaveTheRealReturnAddresses) {
    const Words unprobed = stacks(probe_event).at(0).column("offset");

    std::string events = probe_event;
    for (const char *function : {"a", "jump_to_b", "b"})
        events += "," + define('r', function);
    const std::vector<Chain> found = stacks(events);
    // The probes on b and on the function that jumped to it fire together.
    ASSERT_EQ(found.size(), 3U);
    EXPECT_EQ(found[0].column("offset"), unprobed);
    EXPECT_EQ(found[1].column("offset"), Words(unprobed.begin() + 2, unprobed.end()));
    EXPECT_EQ(found[2].column("offset"), Words(unprobed.begin() + 3, unprobed.end()));
}

TEST_F(Probes, EntryAndReturnProbeOnOneFunction) {
    const std::string events = define('p', "c") + "," + define('r', "c");
    const std::vector<Chain> found = stacks(events);
    ASSERT_EQ(found.size(), 2U);
    EXPECT_THAT(innermost(found[0], 4), ElementsAre("c", "b", "a", "main"));
    EXPECT_THAT(innermost(found[1], 3), ElementsAre("b", "a", "main"));
}

} // namespace
} // namespace ustack::test
