// SPDX-License-Identifier: GPL-2.0-only
// The shadow stack says what the frames are. The oracle confirms end reasons, and says whose fault
// a difference is.
#include "verify/step_check.hpp"

#include "verify/tracee.hpp"

namespace ustack::verify {
namespace {

// The thread is stopped, so only a very slow machine makes the module wait.
constexpr std::uint32_t snapshot_timeout_ms = USTACK_MAX_HOLD_MS;

oracle::Stack true_stack(std::uint64_t pc, const ShadowStack &shadow, oracle::AddressSpace &space,
                         std::size_t max_depth) {
    oracle::Stack stack{.frames = {locate(space, pc, true)}};
    const auto &entries = shadow.entries();
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
        if (stack.frames.size() == max_depth) {
            stack.end = End::depth_limit;
            break;
        }
        stack.frames.push_back(locate(space, entry->resume.pc, entry->interrupted));
    }
    return stack;
}

// Whether the kernel's frames are true as far as they go.
Verdict compare_with_truth(const client::Stack &kernel, const oracle::Stack &truth) {
    for (std::size_t i = 0; i < kernel.frames.size(); ++i) {
        if (i == truth.frames.size())
            return {Outcome::mismatch, i, "the shadow stack ends before it"};
        const std::string_view what = difference(kernel.frames[i], truth.frames[i]);
        if (!what.empty())
            return {Outcome::mismatch, i, text("the {} differ", what)};
        if (kernel.frames[i].rule_source == RuleSource::fp)
            return {Outcome::guessed, i, "a frame pointer led on from here"};
    }
    if (kernel.end == End::complete && kernel.frames.size() < truth.frames.size())
        return {Outcome::mismatch, kernel.frames.size(), "the shadow stack goes on"};
    return {};
}

} // namespace

Result<> check_stopped(Checker &checker, int tid, std::uint64_t pc, const ShadowStack &shadow,
                       oracle::AddressSpace &space) {
    std::optional<Start> start;
    const client::Handlers handlers{.other = [&](const client::RawRecord &raw) {
        if (raw.type == USTACK_RECORD_STATE)
            start = decode_start(raw);
    }};
    const Result<client::Stack> kernel =
        checker.session.snapshot(tid, handlers, snapshot_timeout_ms);
    if (!kernel)
        return kernel.error().code == ESRCH ? Result<>() : std::unexpected(kernel.error());
    if (!start || kernel->frames.empty()) {
        checker.report_alone(*kernel);
        return {};
    }

    const oracle::Limits limits = checker.options.limits;
    const oracle::Stack truth = true_stack(pc, shadow, space, limits.max_depth);
    Finding by_shadow{.kernel = *kernel,
                      .reference = truth,
                      .by_shadow = true,
                      .verdict = compare_with_truth(*kernel, truth)};
    if (by_shadow.verdict.outcome == Outcome::agrees && kernel->end == End::complete) {
        checker.report(by_shadow);
        return {};
    }

    space.forget_memory();
    const oracle::Stack oracle = walk(space, start->thread, limits);
    Finding by_oracle{
        .kernel = *kernel, .reference = oracle, .verdict = checker.judge(*kernel, oracle)};
    const bool is_false = by_shadow.verdict.outcome == Outcome::mismatch;
    if (is_false && by_oracle.verdict.outcome == Outcome::agrees && by_shadow.verdict.frame > 0)
        by_shadow.verdict.outcome = Outcome::tables_fault;

    Finding &finding = is_false ? by_shadow : by_oracle;
    // Another thread's exit_group may have taken the address space from under the oracle.
    if (finding.verdict.outcome == Outcome::mismatch && !position_of(tid))
        finding.verdict = {Outcome::unchecked, 0, "the thread was killed while the oracle read it"};
    checker.preserve(finding, *start, space);
    checker.report(finding);
    return {};
}

} // namespace ustack::verify
