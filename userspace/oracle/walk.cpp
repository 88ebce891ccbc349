// SPDX-License-Identifier: GPL-2.0-only
// Steps from frame to frame on libdw's rows.
#include "oracle/walk.hpp"

#include "oracle/go.hpp"

#include <algorithm>
#include <ranges>

namespace ustack::oracle {
namespace {

using Kind = Location::Kind;

// A loader that is run as a command raises SP past its own.
constexpr std::uint64_t max_dropped_arguments = 4096;

bool is_outermost(const Frame &frame) {
    const auto address = frame.code_address();
    if (!address)
        return false;
    const std::expected<Row, End> &row = frame.mapping->image->row_at(*address);
    return row && row->ra.kind == Kind::undefined;
}

enum class Return {
    // It follows a call, or is a trampoline, or lies inside an outermost function.
    ordinary,
    // The first byte of an outermost function, which whoever made the context put there.
    planted,
    unreadable,
    impossible,
};

Return classify_return(AddressSpace &space, std::uint64_t address) {
    const Frame frame = locate(space, address, false);
    if (!frame.mapping)
        return Return::impossible;
    const CodeFacts facts = facts_of(space, frame);
    if (!facts.is_readable)
        return Return::unreadable;
    if (facts.into_context_start == 0U)
        return Return::planted;
    if (facts.follows_call || facts.trampoline || is_outermost(frame))
        return Return::ordinary;
    // Nothing returns to a program's entry point, though its address is on the initial stack.
    const Frame first = locate(space, address, true);
    return is_outermost(first) &&
                   first.code_address() != ElfAddress{first.mapping->image->entry_point()}
               ? Return::planted
               : Return::impossible;
}

class Walker {
public:
    Walker(AddressSpace &space, const Thread &thread, Limits limits)
        : space_(space), thread_(thread), limits_(limits), registers_(thread.registers),
          displaced_(thread.displaced_returns) {}

    Stack run() {
        Stack stack;
        // A sample may fall between a trap and its signal, and nothing tells of that.
        exact_ = !is_claimed_trap(registers_.pc) ||
                 std::ranges::none_of(machine.trap_endings, [this](std::string_view ending) {
                     return space_.holds(registers_.pc - ending.size(), ending);
                 });
        for (;;) {
            Frame &frame = stack.frames.emplace_back(locate(space_, registers_.pc, exact_));
            frame.sp = sp();
            frame.interrupted = interrupted_;
            const Step step = find_caller(frame);
            if (step && stack.frames.size() < limits_.max_depth)
                continue;
            stack.end = step ? End::depth_limit : step.error();
            // The module need not try the step past its last frame.
            frame.allowed_ends.add_if(stack.frames.size() == limits_.max_depth &&
                                          stack.end != End::complete,
                                      End::depth_limit);
            return stack;
        }
    }

private:
    // Success means that registers_ are now the caller's.
    using Step = std::expected<void, End>;

    static Step stop(Frame &frame, End end) {
        frame.allowed_ends.add(end);
        return std::unexpected(end);
    }

    [[nodiscard]] bool may_use(std::uint32_t source) const { return limits_.sources & source; }
    [[nodiscard]] bool is_claimed_trap(std::uint64_t pc) const {
        return std::ranges::contains(thread_.claimed_traps, pc);
    }
    [[nodiscard]] std::uint64_t sp() const { return *registers_.values[machine.sp]; }

    Step find_caller(Frame &frame) {
        if (!frame.mapping)
            return leave_wild_pc(frame);
        if (frame.mapping->is_out_of_reach())
            return stop(frame, End::table_unavailable);
        const std::expected<const Row *, End> row = consult_tables(frame);
        const CodeFacts facts = facts_of(space_, frame);
        frame.allowed_ends.add_if(!facts.is_readable, End::table_unavailable);
        if (facts.trampoline)
            return cross_signal_frame(frame, *facts.trampoline);
        if (facts.into_context_start)
            return stop(frame, End::complete);
        if (!row && is_in(machine.musl_thread, frame.exact ? 0 : 1))
            return stop(frame, End::complete);
        const CloneSide side =
            frame.exact ? side_of_any_clone(row.has_value()) : CloneSide::neither;
        // A new thread has no callers. Where the tables give it its parent's, libdw repeats them.
        frame.allowed_ends.add_if(side == CloneSide::child, End::complete);
        if (row) {
            frame.found_by = (*row)->source;
            if (frame.found_by == RuleSource::debug_frame && is_first_function(**row))
                return stop(frame, End::complete);
            return (*row)->go_function ? follow_go(frame, **row) : follow(frame, **row);
        }
        if (side == CloneSide::child || in_entry_function(frame))
            return stop(frame, End::complete);
        const Row *traced = side == CloneSide::parent ? &entry_row() : trace_code(frame);
        frame.may_go_on = !traced;
        if (!traced)
            return std::unexpected(row.error());
        frame.found_by = RuleSource::code;
        frame.allowed_sources.add(RuleSource::entry);
        return is_first_function(*traced) ? stop(frame, End::complete) : follow(frame, *traced);
    }

    // Whether the byte that lies `back` before the PC is one of these, from the `first` on.
    [[nodiscard]] bool is_in(std::string_view code, unsigned back, std::size_t first = 0) const {
        return std::ranges::any_of(std::views::iota(first, code.size()), [&](std::size_t into) {
            return space_.holds(registers_.pc - back - into, code);
        });
    }

    [[nodiscard]] CloneSide side_of_any_clone(bool has_row) const {
        // Before the system call, the register of its result holds its number or an argument.
        if (has_row || !is_in(machine.musl_clone, 0, 1))
            return side_of_clone(space_, registers_);
        return registers_.values[machine.syscall_result] == 0 ? CloneSide::child
                                                              : CloneSide::parent;
    }

    // An entry stub may jump to it, and leave anything in the link register.
    [[nodiscard]] bool is_first_function(const Row &row) {
        const Value cfa = evaluate(row.cfa, registers_, space_, std::nullopt);
        if (!machine.has_link_register || !cfa ||
            *cfa - thread_.start_stack > max_dropped_arguments)
            return false;
        return !in_entry_function(locate(space_, return_address(row, *cfa), false));
    }

    // 0 if it cannot be read.
    [[nodiscard]] std::uint64_t return_address(const Row &row, std::uint64_t cfa) {
        return strip_signature(fetch(row.ra, row.ra_column, cfa).value_or(0));
    }

    static const Row &entry_row() {
        static const Row row = row_of({});
        return row;
    }

    // Nothing has run there, so a call that led there has left its return address in place.
    Step leave_wild_pc(Frame &frame) {
        frame.found_by = RuleSource::entry;
        frame.allowed_sources.add(RuleSource::entry);
        const Step step = follow(frame, entry_row());
        frame.allowed_ends = {};
        if (!step)
            return stop(frame, End::unmapped);
        // After a direct call, it may as well have been a return that led there.
        frame.allowed_ends.add_if(call_before(space_, registers_.pc) != 0U, End::unmapped);
        return {};
    }

    // Finds libdw's row, and notes what the presence or absence of tables allows.
    std::expected<const Row *, End> consult_tables(Frame &frame) const {
        Image *image = frame.mapping->image.get();
        std::expected<const Row *, End> row = std::unexpected(End::no_rule);
        Coverage sframe = Coverage::none;
        if (const auto address = frame.code_address()) {
            const auto &found = image->row_at(*address);
            row = found ? decltype(row)(&*found) : std::unexpected(found.error());
            if (may_use(USTACK_SOURCE_SFRAME))
                sframe = image->sframe_at(*address);
            frame.allowed_ends.add_if(may_use(USTACK_SOURCE_EH_FRAME) &&
                                          image->has_oversized_fde(*address),
                                      End::bad_table);
        }
        const RuleSource source = row ? (*row)->source : RuleSource::eh_frame;
        const bool is_allowed = may_use(*parse_sources(name(source)));
        frame.allowed_sources.add_if(sframe != Coverage::none, RuleSource::sframe);
        frame.allowed_sources.add_if(is_allowed && row, source);

        if (sframe != Coverage::covered && !(is_allowed && row)) {
            frame.allowed_ends.add(End::no_rule);
            frame.allowed_sources.add_if(
                may_use(USTACK_SOURCE_CODE) || frame.mapping->path == "[vdso]", RuleSource::code);
            frame.allowed_sources.add_if(may_use(USTACK_SOURCE_FP), RuleSource::fp);
            frame.allowed_sources.add_if(frame.exact && row, RuleSource::entry);
            frame.allowed_ends.add_if(sframe == Coverage::damaged ||
                                          (image && image->is_damaged()) ||
                                          (is_allowed && row.error() == End::bad_table),
                                      End::bad_table);
        }
        frame.has_tables = image && image->has_tables(limits_.sources);
        if (frame.allowed_sources.has(RuleSource::fp) && !frame.has_tables) {
            // The oracle follows no frame pointers, so it cannot tell how they fail.
            frame.allowed_ends.add(End::unreadable_stack);
            frame.allowed_ends.add(End::no_progress);
            frame.allowed_ends.add(End::bad_return_address);
        }
        return row;
    }

    [[nodiscard]] bool in_entry_function(const Frame &frame) const {
        const auto address = frame.code_address();
        if (!address)
            return false;
        Image &image = *frame.mapping->image;
        const std::uint64_t bias = std::to_underlying(frame.address) - (frame.exact ? 0 : 1) -
                                   std::to_underlying(*address);
        return image.in_entry_function(*address, space_, bias) &&
               space_.was_executed(image.entry_point(), bias);
    }

    [[nodiscard]] const Row *trace_code(const Frame &frame) {
        const auto code = frame.code_address();
        if (!code)
            return nullptr;
        const std::uint64_t address = std::to_underlying(*code) + (frame.exact ? 0 : 1);
        const std::uint64_t bias = registers_.pc - address;
        Image &image = *frame.mapping->image;
        if (const Row *row = image.trace_to(ElfAddress{address}, !frame.exact, space_, bias))
            return row;
        // A large file is not searched for its functions.
        const std::uint64_t callee = last_callee();
        if (callee < frame.mapping->start || callee > registers_.pc)
            return nullptr;
        image.add_entry(ElfAddress{callee - bias});
        return image.trace_to(ElfAddress{address}, !frame.exact, space_, bias);
    }

    // The target of the direct call whose return address lies where a call leaves it, or 0. It is
    // a function's entry even if that address is stale.
    [[nodiscard]] std::uint64_t last_callee() {
        const Row &row = entry_row();
        const Value cfa = evaluate(row.cfa, registers_, space_, std::nullopt);
        return cfa ? call_before(space_, return_address(row, *cfa)).value_or(0) : 0;
    }

    Step cross_signal_frame(Frame &frame, const Trampoline &trampoline) {
        // The tables of a trampoline are absent or misleading, so no answer from them will do.
        frame.found_by = RuleSource::signal;
        frame.allowed_sources = {};
        frame.allowed_sources.add(RuleSource::signal);
        frame.allowed_ends = {};
        const std::optional<Registers> interrupted = trampoline.restore(space_, sp());
        if (!interrupted)
            return stop(frame, End::unreadable_stack);
        // On its way here the stack pointer may have changed to another stack.
        frame.allowed_ends.add_if(interrupted->values[machine.sp] == sp(), End::no_progress);
        const PastTrap past = trampoline.is_past_trap(space_, sp(), interrupted->pc);
        exact_ =
            past == PastTrap::unknown ? !is_claimed_trap(interrupted->pc) : past == PastTrap::no;
        interrupted_ = true;
        registers_ = *interrupted;
        known_.set();
        return {};
    }

    Step follow_go(Frame &frame, const Row &row) {
        using enum GoStacks::Way::Kind;
        if (row.ra.kind == Kind::undefined)
            return follow(frame, row);
        const std::uint64_t caller_sp =
            *evaluate(row.cfa, registers_, space_, std::nullopt) - machine.cfa_bias;
        const GoStacks::Way way = go_.leave({*row.go_function, frame.mapping->image->go_version(),
                                             registers_, caller_sp, interrupted_});
        // Assembly may have overwritten the g register, without which the module stops.
        frame.allowed_ends.add_if(row.go_function->writes_sp, End::unsupported_rule);
        frame.is_undecided = way.kind == unknown || caller_sp < sp();
        if (frame.is_undecided)
            return stop(frame, End::unsupported_rule);
        if (way.kind == outermost)
            return stop(frame, End::complete);
        registers_.values[machine.sp] = way.sp;
        if (way.kind == to_prologue) {
            registers_.pc = way.pc;
            if (machine.has_link_register)
                registers_.values[machine.ra] = way.link;
            known_.set(machine.ra);
            interrupted_ = machine.has_link_register;
            exact_ = false;
            return {};
        }
        const Step step = follow(frame, row);
        if (step && row.is_signal_frame && machine.has_link_register) {
            registers_.values[machine.ra] = space_.load(sp());
            registers_.values[machine.sp] = sp() + machine.go.injected_frame;
            known_.set(machine.ra);
        }
        return step;
    }

    Step follow(Frame &frame, const Row &row) {
        frame.row = &row;
        if (row.ra.kind == Kind::undefined)
            return stop(frame, End::complete);
        frame.allowed_sources.add_if(row.is_signal_frame, RuleSource::signal);
        const bool module_has_row = frame.allowed_sources.has(RuleSource::sframe) ||
                                    frame.allowed_sources.has(frame.found_by);
        const bool is_promised = (!row.sp || is_supported(*row.sp, machine.sp, known_)) &&
                                 is_supported(row.cfa, known_) &&
                                 is_supported(row.ra, row.ra_column, known_);
        frame.allowed_ends.add_if(module_has_row && !is_promised, End::unsupported_rule);
        frame.allowed_ends.add_if(!is_promised && lost_to_bad_read_, End::unreadable_stack);

        const Value cfa = evaluate(row.cfa, registers_, space_, std::nullopt);
        if (!cfa)
            return stop(frame, cfa.error());
        const Value caller_sp = row.sp ? fetch(*row.sp, machine.sp, *cfa) : *cfa - machine.cfa_bias;
        if (!caller_sp)
            return stop(frame, caller_sp.error());
        const Value ra = fetch(row.ra, row.ra_column, *cfa);
        // The module leaves untouched memory unread, and /proc shows it as zeros.
        frame.allowed_ends.add_if(ra == 0U, End::unreadable_stack);

        // Only a function that has made no call yet may share its caller's stack pointer.
        const bool stalls =
            *caller_sp < sp() || (!interrupted_ && row.ra.kind == Kind::unchanged) ||
            (*caller_sp == sp() && (!interrupted_ || row.ra.kind == Kind::in_memory));
        if (!ra) {
            frame.allowed_ends.add_if(stalls, End::no_progress);
            return stop(frame, ra.error());
        }
        const std::uint64_t pc = undo_return_probe(strip_signature(*ra));
        const Return kind = row.is_signal_frame ? Return::ordinary : classify_return(space_, pc);
        const bool changes_stack = *caller_sp < sp() && kind != Return::impossible &&
                                   (row.sp || !is_sp_plus_offset(row.cfa));
        frame.allowed_ends.add_if(stalls && !changes_stack, End::no_progress);
        frame.allowed_ends.add_if(kind == Return::unreadable, End::table_unavailable);
        if (kind == Return::impossible)
            return stop(frame, End::bad_return_address);
        if (stalls && !changes_stack && !interrupted_ && !row.is_signal_frame)
            return stop(frame, End::no_progress);

        Registers caller = restore_saved(row, *cfa);
        caller.pc = pc;
        caller.values[machine.sp] = *caller_sp;
        registers_ = caller;
        interrupted_ = row.is_signal_frame;
        exact_ = interrupted_ || kind == Return::planted;
        return {};
    }

    static bool is_sp_plus_offset(const Expression &cfa) {
        return cfa.size() == 1 && register_of(cfa[0]) == machine.sp;
    }

    // The caller's registers other than PC and SP. Also updates known_.
    Registers restore_saved(const Row &row, std::uint64_t cfa) {
        Registers caller;
        for (unsigned number = 0; number < register_count; ++number) {
            if (machine.callee_saved[number])
                caller.values[number] = registers_.values[number];
        }
        RegisterSet tracked = may_use(USTACK_SOURCE_EH_FRAME) ? machine.extra_tracked : 0;
        tracked.set(machine.fp);

        RegisterSet known = known_;
        for (const auto &[number, location] : row.saved) {
            // The link register's rule gives the caller's PC; the call overwrote the register.
            if (number == row.ra_column)
                continue;
            const Value value = fetch(location, number, cfa);
            caller.values[number] = value ? std::optional(*value) : std::nullopt;
            known[number] = value && is_supported(location, number, known_);
            lost_to_bad_read_ |= tracked[number] && value == std::unexpected(End::unreadable_stack);
        }
        known_ = (known & tracked).set(machine.sp);
        return caller;
    }

    Value fetch(const Location &location, unsigned number, std::uint64_t cfa) {
        if (location.expression.empty()) {
            if (location.kind == Kind::unchanged && number < register_count &&
                registers_.values[number])
                return *registers_.values[number];
            return std::unexpected(End::unsupported_rule);
        }
        const Value value = evaluate(location.expression, registers_, space_, cfa);
        if (!value || location.kind == Kind::computed)
            return value;
        if (const auto loaded = space_.load(*value))
            return *loaded;
        return std::unexpected(End::unreadable_stack);
    }

    std::uint64_t undo_return_probe(std::uint64_t address) {
        if (displaced_.empty() || address != thread_.return_trampoline)
            return address;
        address = strip_signature(displaced_.front());
        displaced_ = displaced_.subspan(1);
        return address;
    }

    AddressSpace &space_;
    const Thread &thread_;
    Limits limits_;
    Registers registers_;
    GoStacks go_{space_};
    bool exact_ = true;
    bool interrupted_ = true;
    // The registers that the module is bound to know in this frame.
    RegisterSet known_ = RegisterSet().set();
    // Whether it has lost one of them because the stack could not be read.
    bool lost_to_bad_read_ = false;
    std::span<const std::uint64_t> displaced_;
};

} // namespace

std::optional<ElfAddress> Frame::code_address() const {
    if (!mapping || !mapping->image)
        return std::nullopt;
    return mapping->image->address_of(FileOffset{std::to_underlying(offset) - (exact ? 0 : 1)});
}

std::string Frame::function() const {
    const auto code = code_address();
    return code ? mapping->image->function_at(*code) : "";
}

Stack walk(AddressSpace &space, const Thread &thread, Limits limits) {
    return Walker(space, thread, limits).run();
}

Frame locate(AddressSpace &space, std::uint64_t address, bool exact) {
    // A call may be the last thing in its mapping, and a signal trampoline the first.
    auto mapping = exact ? nullptr : space.code_at(address - 1);
    if (!mapping)
        mapping = space.code_at(address);
    Frame frame{.address = RuntimeAddress{address}, .exact = exact, .mapping = mapping};
    if (mapping && !mapping->path.empty())
        frame.offset = FileOffset{address - mapping->start + mapping->offset};
    return frame;
}

CodeFacts facts_of(AddressSpace &space, const Frame &frame) {
    if (!frame.mapping)
        return {};
    Image *image = frame.mapping->image.get();
    const std::pair key(frame.offset, frame.exact);
    if (image && image->code_facts.contains(key))
        return image->code_facts.at(key);
    const CodeFacts facts = read_code_facts(space, std::to_underlying(frame.address), frame.exact,
                                            frame.mapping->path == "[vdso]");
    // A file without tables may hold code that is made at run time.
    if (image && image->has_tables() && facts.is_readable)
        image->code_facts[key] = facts;
    return facts;
}

} // namespace ustack::oracle
