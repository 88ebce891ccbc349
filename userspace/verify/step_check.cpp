// SPDX-License-Identifier: GPL-2.0-only
// The shadow stack says what the frames are. The oracle confirms end reasons, and says whose fault
// a difference is.
#include "verify/step_check.hpp"

#include "base/ranges.hpp"
#include "verify/tracee.hpp"

#include <ranges>

namespace ustack::verify {
namespace {

using Kind = ShadowStack::Kind;

// The thread is stopped, so only a very slow machine makes the module wait.
constexpr std::uint32_t snapshot_timeout_ms = USTACK_MAX_HOLD_MS;
// The longest switch that we know, libgcc's on arm64, takes under 2,000.
constexpr std::uint64_t max_switch_steps = 4096;
// Evidence takes some 200 KiB.
constexpr std::size_t max_waiting_evidence = 256;

struct Snapshot {
    client::Stack kernel;
    std::optional<Start> start;
};

// Nothing if the thread has been killed.
Result<std::optional<Snapshot>> take_snapshot(Checker &checker, int tid) {
    std::optional<Start> start;
    const client::Handlers handlers{.other = [&](const client::RawRecord &raw) {
        if (raw.type == USTACK_RECORD_STATE)
            start = decode_start(raw);
    }};
    Result<client::Stack> kernel = checker.session().snapshot(tid, handlers, snapshot_timeout_ms);
    if (kernel)
        return Snapshot{*std::move(kernel), std::move(start)};
    if (kernel.error().code == ESRCH)
        return std::nullopt;
    return std::unexpected(kernel.error());
}

// Adds the shadow stack's frames. Where their callers are not known, the end is no_rule.
void add_callers(oracle::Stack &truth, const ShadowStack &shadow, const client::Stack &kernel,
                 oracle::AddressSpace &space, std::size_t max_depth) {
    const ShadowStack::Node *node = shadow.top();
    for (; node->parent; node = node->parent) {
        if (truth.frames.size() >= max_depth) {
            truth.end = End::depth_limit;
            return;
        }
        // A function that was called on a new stack, or its caller, is that stack's outermost.
        const bool ends_stack = node->departure && node->kind == Kind::call;
        truth.frames.back().allowed_ends.add_if(ends_stack, End::complete);
        oracle::Frame &frame = truth.frames.emplace_back(
            locate(space, node->resume.pc, node->kind == Kind::interrupted));
        frame.allowed_ends.add_if(ends_stack, End::complete);
    }
    if (node->kind == Kind::unknown)
        truth.end = End::no_rule;
    if (kernel.frames.size() > truth.frames.size()) {
        const client::Frame &next = kernel.frames[truth.frames.size()];
        if (shadow.is_planted(node, std::to_underlying(next.address)))
            truth.frames.push_back(locate(space, std::to_underlying(next.address), next.exact));
    }
}

// A frame stands for its own byte or for the one before, which matters only at a function's start.
bool names_another_function(const client::Frame &kernel, const oracle::Frame &truth) {
    if (kernel.exact == truth.exact)
        return false;
    oracle::Frame claimed = truth;
    claimed.exact = kernel.exact;
    return claimed.function() != truth.function();
}

// Whether the kernel's frames are true as far as they go.
Verdict compare_with_truth(const client::Stack &kernel, const oracle::Stack &truth) {
    for (std::size_t i = 0; i < kernel.frames.size(); ++i) {
        if (i == truth.frames.size())
            return truth.end == End::no_rule
                       ? Verdict{}
                       : Verdict{Outcome::mismatch, i, "the shadow stack ends before it"};
        const std::string_view what = difference(kernel.frames[i], truth.frames[i]);
        if (!what.empty())
            return {Outcome::mismatch, i, text("the {} differ", what)};
        if (names_another_function(kernel.frames[i], truth.frames[i]))
            return {Outcome::mismatch, i,
                    "one side has the function that starts at this address, and the other the one "
                    "before"};
        // In a file with tables, the module claims that a frame pointer skips no caller.
        const oracle::Mapping *mapping = truth.frames[i].mapping.get();
        if (kernel.frames[i].rule_source == RuleSource::fp &&
            !(mapping && mapping->image && mapping->image->has_tables()))
            return {};
    }
    const std::size_t size = kernel.frames.size();
    if (kernel.end == End::complete && size < truth.frames.size() &&
        !truth.frames[size - 1].allowed_ends.has(End::complete))
        return {Outcome::mismatch, size, "the shadow stack goes on"};
    return {};
}

// Whether false tables have led the oracle off the true stack within these frames. It then cannot
// confirm an end reason there.
bool is_misled(const oracle::Stack &oracle, const oracle::Stack &truth, std::size_t frames) {
    const std::size_t common = std::min(oracle.frames.size(), frames + 1);
    for (std::size_t i = 0; i < common; ++i) {
        if (i == truth.frames.size())
            return truth.end == End::complete;
        if (oracle.frames[i].address != truth.frames[i].address)
            return true;
    }
    return false;
}

} // namespace

Result<ShadowStack> shadow_at_entry(Checker &checker, int tid, oracle::AddressSpace &space) {
    const Position caller = return_position(tid);
    const std::optional<Snapshot> snapshot = checker.unwinder
                                                 ? Snapshot{.start = read_start(tid)}
                                                 : USTACK_TRY(take_snapshot(checker, tid));
    oracle::Stack oracle;
    if (snapshot && snapshot->start)
        oracle = checker.ask_oracle(snapshot->kernel, *snapshot->start, space);
    if (oracle.frames.size() < 2 || oracle.frames[1].address != RuntimeAddress{caller.pc}) {
        ShadowStack shadow(Kind::unknown);
        shadow.push(Kind::call, caller);
        return shadow;
    }
    ShadowStack shadow(oracle.end == End::complete ? Kind::thread : Kind::unknown);
    for (const oracle::Frame &frame : std::span(oracle.frames).subspan(1) | std::views::reverse) {
        const Kind interruption = frame.exact ? Kind::interrupted : Kind::trapped;
        shadow.push(frame.interrupted ? interruption : Kind::call,
                    {std::to_underlying(frame.address), frame.sp});
    }
    return shadow;
}

Result<> StepChecker::check(std::uint64_t pc, const ShadowStack &shadow,
                            oracle::AddressSpace &space) {
    if (checker_->unwinder) {
        if (const std::optional<Start> start = read_start(tid_))
            check_answer(checker_->ask_unwinder(*start), *start, shadow, space);
        return {};
    }
    const std::optional<Snapshot> snapshot = USTACK_TRY(take_snapshot(*checker_, tid_));
    if (!snapshot)
        return {};
    if (snapshot->start && !snapshot->kernel.frames.empty())
        check_stack(snapshot->kernel, *snapshot->start, pc, shadow, space);
    else
        checker_->report_alone(snapshot->kernel);
    return {};
}

void StepChecker::check_deferred(const ShadowStack &shadow, oracle::AddressSpace &space) {
    if (const std::optional<Start> start = std::exchange(deferred_, std::nullopt))
        check_answer(checker_->unwinder->collect(tid_), *start, shadow, space);
}

void StepChecker::drop_deferred() {
    if (std::exchange(deferred_, std::nullopt))
        checker_->report_missed(tid_);
}

void StepChecker::check_answer(const unwinders::Answer &answer, const Start &start,
                               const ShadowStack &shadow, oracle::AddressSpace &space) {
    using enum unwinders::Answer::State;
    if (answer.state == deferred) {
        deferred_ = start;
    } else if (answer.state == missed) {
        checker_->report_missed(tid_);
    } else if (const client::Stack stack = checker_->locate_frames(tid_, answer.addresses, space);
               position_of(tid_)) {
        check_stack(stack, start, start.record.pc, shadow, space);
    }
}

Verdict StepChecker::compare_with_shadow(const client::Stack &kernel,
                                         const oracle::Stack &truth) const {
    return checker_->unwinder ? compare_addresses(kernel, truth)
                              : unless_guessed(kernel, compare_with_truth(kernel, truth));
}

void StepChecker::check_stack(const client::Stack &kernel, const Start &start, std::uint64_t pc,
                              const ShadowStack &shadow, oracle::AddressSpace &space) {
    oracle::Stack truth{.frames = {locate(space, pc, true)}};
    add_callers(truth, shadow, kernel, space, checker_->options.limits.max_depth);
    Finding by_shadow{.kernel = kernel,
                      .reference = truth,
                      .by_shadow = true,
                      .verdict = compare_with_shadow(kernel, truth)};
    const Outcome outcome = by_shadow.verdict.outcome;
    // The oracle has to confirm the module's end reason, and other unwinders give none.
    if (checker_->unwinder ? outcome != Outcome::mismatch
                           : outcome == Outcome::agrees && kernel.end == End::complete &&
                                 truth.end != End::no_rule) {
        checker_->assess(by_shadow, space);
        checker_->report(by_shadow);
        return;
    }

    space.forget_memory();
    const oracle::Stack oracle = checker_->ask_oracle(kernel, start, space);
    Finding by_oracle{
        .kernel = kernel, .reference = oracle, .verdict = checker_->judge(kernel, oracle)};
    // Another thread's exit_group may have taken the address space from under the oracle.
    if (!position_of(tid_))
        return;

    if (by_shadow.verdict.outcome != Outcome::mismatch) {
        const bool is_all_known = kernel.frames.size() <= truth.frames.size();
        const bool oracle_can_judge = by_oracle.verdict.outcome != Outcome::corrected &&
                                      by_oracle.verdict.outcome != Outcome::unchecked &&
                                      !is_misled(oracle, truth, kernel.frames.size());
        Finding &finding = oracle_can_judge || !is_all_known ? by_oracle : by_shadow;
        checker_->assess(finding, space);
        checker_->report(finding, checker_->gather_evidence(finding, start, space));
        return;
    }

    Waiting &waiting = waiting_.emplace_back(kernel, truth);
    Verdict &verdict = waiting.finding.verdict = by_shadow.verdict;
    if (verdict.frame > 0 && oracle.frames.size() >= verdict.frame &&
        (by_oracle.verdict.outcome == Outcome::agrees || by_oracle.verdict.frame > verdict.frame))
        verdict.outcome = Outcome::tables_fault;
    waiting.step = steps_;
    waiting.top = waiting.last_right = shadow.top();
    for (std::size_t i = 1; i < verdict.frame && waiting.last_right->parent; ++i)
        waiting.last_right = waiting.last_right->parent;
    checker_->assess(waiting.finding, space);
    if (needs_own_evidence(waiting))
        waiting.evidence = checker_->gather_evidence(waiting.finding, start, space);
}

// A stack with the same callers as the one before it will share that one's verdict.
bool StepChecker::needs_own_evidence(const Waiting &latest) const {
    if (waiting_.size() <= max_detailed_mismatches)
        return true;
    const Waiting &before = *std::prev(waiting_.end(), 2);
    return !std::ranges::equal(latest.kernel.frames | std::views::drop(1),
                               before.kernel.frames | std::views::drop(1)) &&
           std::cmp_less(std::ranges::count_if(
                             waiting_, [](const Waiting &one) { return one.evidence.has_value(); }),
                         max_waiting_evidence);
}

// The target's stack has the first `kept` frames of the old one, then `pc`, then the callers.
bool StepChecker::report_if_target(const Waiting &waiting, std::size_t kept,
                                   std::optional<std::uint64_t> pc, const ShadowStack &shadow,
                                   oracle::AddressSpace &space) const {
    oracle::Stack target;
    append_range(target.frames, std::span(waiting.truth.frames).first(kept));
    if (pc)
        target.frames.push_back(locate(
            space, *pc, waiting.kernel.frames.size() > kept && waiting.kernel.frames[kept].exact));
    add_callers(target, shadow, waiting.kernel, space, checker_->options.limits.max_depth);
    Finding finding{.kernel = waiting.kernel,
                    .reference = target,
                    .by_shadow = true,
                    .verdict = compare_with_shadow(waiting.kernel, target),
                    .conflicts = waiting.finding.conflicts};
    // A stack that ends in the function that switches has nothing of the target's.
    if (finding.verdict.outcome == Outcome::mismatch || waiting.kernel.frames.size() <= kept)
        return false;
    checker_->report(finding);
    return true;
}

void StepChecker::follow_branch(const ShadowStack::Node *from, std::uint64_t pc,
                                ShadowStack::Arrival arrival, const ShadowStack &shadow,
                                oracle::AddressSpace &space) {
    using enum ShadowStack::Arrival;
    if (arrival == in_same_chain)
        return;
    // The frame that a landing pad lies in may also be shown at the call that it was making.
    const ShadowStack::Node *call = from;
    while (call && call->parent != shadow.top())
        call = call->parent;
    waiting_.remove_if([&](const Waiting &waiting) {
        const std::optional depth = depth_of(from, waiting.top);
        if (!depth || *depth >= waiting.finding.verdict.frame)
            return false;
        return report_if_target(waiting, *depth + 1, pc, shadow, space) ||
               (call && report_if_target(waiting, *depth + 1, call->resume.pc, shadow, space)) ||
               (arrival == in_other_context &&
                report_if_target(waiting, *depth + 1, std::nullopt, shadow, space));
    });
}

void StepChecker::count_step(const ShadowStack &shadow) {
    ++steps_;
    waiting_.remove_if([&](Waiting &waiting) {
        if (steps_ - waiting.step < max_switch_steps && depth_of(waiting.last_right, shadow.top()))
            return false;
        checker_->report(waiting.finding, std::move(waiting.evidence));
        return true;
    });
}

void StepChecker::finish() {
    drop_deferred();
    if (checker_->unwinder)
        checker_->unwinder->forget(tid_);
    for (Waiting &waiting : waiting_)
        checker_->report(waiting.finding, std::move(waiting.evidence));
    waiting_.clear();
}

} // namespace ustack::verify
