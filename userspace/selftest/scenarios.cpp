// SPDX-License-Identifier: GPL-2.0-only
// The list of scenarios. Their programs are in tests/programs.
#include "selftest/scenarios.hpp"

#include "base/ranges.hpp"

namespace ustack::selftest {
namespace {

using enum Feature;

// The programs call getsid for nothing else.
Trigger system_call(std::uint64_t stacks = 1, std::string_view call = "getsid") {
    return {"syscall", {"-e", text("syscalls:sys_enter_{}", call)}, stacks};
}

Trigger departure(std::string_view call, std::uint64_t stacks = 1) {
    Trigger trigger = system_call(stacks, call);
    trigger.needs_module = true;
    return trigger;
}

Trigger timer() {
    return {"timer", {"-e", "cpu-clock", "-F", "200"}};
}

Trigger page_faults() {
    return {"fault", {"-e", "page-faults", "-c", "1"}};
}

// Through the function and what it calls, or else through the whole program.
Trigger steps(const std::string &function = "", int limit = 0) {
    Trigger trigger{"step", {"--step"}};
    if (!function.empty())
        append_range(trigger.options, Words{"--function", function});
    if (limit != 0)
        append_range(trigger.options, Words{"--max-steps", std::to_string(limit)});
    return trigger;
}

Words calls(const std::string &kind) {
    return {"./calls", "./plugin.so", kind};
}

Expectation may_stop_after(std::size_t frames) {
    return {.whole_percent = 0, .least_frames = frames};
}

// The C runtime's start-up code, and some vDSOs, have instructions without tables.
constexpr Expectation mostly_whole{.whole_percent = 50};

class TestList {
public:
    explicit TestList(Build build) : build_(build) {}

    void add(std::string_view scenario, Trigger trigger, Words command, Features needs = {},
             Expectation expectation = {}) {
        tests.push_back({scenario, build_, std::move(trigger), std::move(command), std::move(needs),
                         expectation});
    }

    std::vector<Test> tests;

private:
    Build build_;
};

void add_everyday_calls(TestList &list) {
    for (const char *kind : {"recursion", "alloca", "tail_call", "callback", "thread", "fork"})
        list.add(kind, system_call(), calls(kind));
    list.add("exec", system_call(2), {"./exec", "./noreturn"});
    list.add("noreturn", system_call(), {"./noreturn"});
    list.add("huge_frames", system_call(3), {"./large"});
    list.add("depth_100", system_call(), {"./large", "100"});
    list.add("depth_1000", system_call(), {"./large", "1000"}, {deep_stacks});
    list.add("past_depth_limit", system_call(), {"./large", "1100"}, {}, may_stop_after(100));
    list.add("leaf", system_call(), calls("leaf"), {every_instruction});
}

void add_interruptions(TestList &list, Expectation expectation) {
    list.add("busy", timer(), {"./busy", "calls"}, {every_instruction}, expectation);
    list.add("new_pages", page_faults(), {"./busy", "pages"}, {every_instruction}, expectation);
}

void add_freestanding(TestList &list) {
    add_interruptions(list, {});
    list.add("prologues", steps(), calls("alloca"), {every_instruction});
    list.add("realigned", steps(), {"./realigned"}, {every_instruction});
    list.add("coroutines", steps(), {"./coroutines"}, {every_instruction});
}

void add_libraries(TestList &list) {
    add_interruptions(list, mostly_whole);
    list.add("dlopen", system_call(), calls("dlopen"));
    list.add("reloaded", system_call(2),
             {"./mappings", "reloaded", "./plugin.so", "./plugin_other.so"});
    list.add("memfd", system_call(), {"./mappings", "memfd", "./plugin.so"});
    // Its caller has no tables, but is no cause for a wrong frame.
    list.add("destructor", system_call(), {"./destructors"}, {}, may_stop_after(4));
    list.add("plt", steps("main"), {"./plt"}, {every_instruction});
    list.add("vdso", system_call(1, "clock_gettime"), {"./clock"}, {every_instruction});
    list.add("vdso", steps("main", 300), {"./clocks"}, {every_instruction}, mostly_whole);
}

void add_signals(TestList &list) {
    list.add("signal", system_call(), {"./signals", "plain"}, {signal_frames});
    list.add("siginfo", system_call(), {"./signals", "siginfo"}, {signal_frames});
    list.add("nested_signals", system_call(), {"./signals", "nested"}, {signal_frames});
    list.add("alternate_stack", system_call(2), {"./signals", "alternate"}, {signal_frames});
    const Features at_any_instruction{signal_frames, every_instruction};
    list.add("fault_at_entry", system_call(), {"./signals", "fault_at_entry"}, at_any_instruction);
    list.add("trap_at_end", steps("run"), {"./traps", "at_end", "quiet"}, at_any_instruction,
             mostly_whole);
}

void add_departures(TestList &list) {
    list.add("execve", departure("execve"), {"./departures", "execve", "./plt"});
    list.add("thread_execve", departure("execve"), {"./departures", "thread_execve", "./plt"});
    list.add("vfork", departure("execve"), {"./departures", "vfork", "./plt"});
    list.add("exit", departure("exit_group"), {"./departures", "exit_group"});
    list.add("thread_exit", departure("exit"), {"./departures", "thread_exit"});
}

void add_assembly(TestList &list) {
    // probe(), called_back() and the assembly.
    const Expectation up_to_assembly = may_stop_after(3);
    const auto shape = [](const char *name) { return Words{"./shapes", name}; };
    list.add("expression", system_call(), shape("odd_expression"));
    list.add("switched_stack", system_call(), shape("higher_stack"));
    list.add("ra_in_register", system_call(), shape("parked"), {every_instruction});
    // An unwinder need not track every register.
    list.add("cfa_in_register", system_call(), shape("cfa_in_register"), {}, up_to_assembly);

    // The oracle stops in these too, so only the shadow stack can judge what lies beyond.
    list.add("no_table", steps("call_from_hole", 10), shape("hole"), {false_tables},
             may_stop_after(1));
    list.add("pushed_pointer", steps("call_with_pushed_pointer", 10), shape("pushed_pointer"),
             {false_tables}, may_stop_after(1));
    for (const auto &[name, function] : {std::pair{"unmapped_sp", "trigger_with_sp"},
                                         {"zeroed_stack", "trigger_with_sp"},
                                         {"second_epilogue", "trigger_in_second_epilogue"}})
        list.add(name, steps(function), shape(name), {false_tables}, may_stop_after(1));
}

} // namespace

std::string_view name(Build build) {
    constexpr std::array names{"fp", "sframe", "libc"};
    return names.at(std::to_underlying(build));
}

std::string Test::name() const {
    return text("{}.{}.{}", selftest::name(build), scenario, trigger.name);
}

std::optional<Feature> Test::unclaimed(const Features &claims) const {
    // Every build has .eh_frame too, since the oracle reads that.
    const Feature source = build == Build::fp ? fp : build == Build::sframe ? sframe : eh_frame;
    if (!claims.contains(source) && !claims.contains(eh_frame))
        return source;
    for (const Feature feature : needs) {
        // A kernel's unwinder may be exact where it has SFrame, and not where it has none.
        const bool is_implied =
            feature == every_instruction && source == sframe && claims.contains(sframe);
        if (!claims.contains(feature) && !is_implied)
            return feature;
    }
    return std::nullopt;
}

std::vector<Test> all_tests() {
    std::vector<Test> tests;
    for (const Build build : {Build::fp, Build::sframe, Build::libc}) {
        TestList list(build);
        add_everyday_calls(list);
        if (build == Build::libc) {
            add_libraries(list);
            add_signals(list);
            add_departures(list);
            add_assembly(list);
        } else {
            add_freestanding(list);
        }
        append_range(tests, list.tests);
    }
    return tests;
}

Test sframe_probe() {
    // Two right frames show that the table was read, however the walk goes on.
    return {"probe", Build::sframe, system_call(), calls("recursion"), {}, may_stop_after(2)};
}

} // namespace ustack::selftest
