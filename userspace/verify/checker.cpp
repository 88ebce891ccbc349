// SPDX-License-Identifier: GPL-2.0-only
// Opens a verify session, and passes judgement on its stacks.
#include "verify/checker.hpp"

#include "base/text.hpp"
#include "client/device.hpp"
#include "verify/evidence.hpp"

namespace ustack::verify {

Start decode_start(const client::RawRecord &raw) {
    const auto record = raw.as<ustack_state_record>();
    oracle::Thread thread{.registers = {.pc = record.pc},
                          .displaced_returns = raw.items<std::uint64_t>(record.nr_returns),
                          .return_trampoline = record.return_trampoline};
    std::ranges::copy(record.registers, thread.registers.values.begin());
    return {record, std::move(thread)};
}

Result<Checker> Checker::open(const Options &options, const Observer &observer) {
    client::Session session = USTACK_TRY(client::Session::open({
        .flags = USTACK_SETUP_VERIFY,
        .sources = options.limits.sources,
        .max_depth = options.limits.max_depth,
        .hold_ms = USTACK_MAX_HOLD_MS,
    }));
    const ustack_status status = USTACK_TRY(client::module_status());
    return Checker(options, std::move(session), observer, status.cold_timeouts);
}

oracle::Stack Checker::ask_oracle(const client::Stack &kernel, const Start &start,
                                  oracle::AddressSpace &space) const {
    oracle::Thread thread = start.thread;
    for (std::size_t i = 0; i < kernel.frames.size(); ++i) {
        const bool interrupted = i == 0 || kernel.frames[i - 1].rule_source == RuleSource::signal;
        if (interrupted && !kernel.frames[i].exact)
            thread.claimed_traps.push_back(std::to_underlying(kernel.frames[i].address));
    }
    return walk(space, thread, options.limits);
}

Verdict Checker::judge(const client::Stack &kernel, const oracle::Stack &oracle) const {
    bool tables_timed_out = false;
    if (kernel.end == End::table_unavailable) {
        const Result<ustack_status> status = client::module_status();
        tables_timed_out = status && status->cold_timeouts > earlier_timeouts_;
    }
    return compare(kernel, oracle, tables_timed_out);
}

void Checker::note_conflict(Finding &finding, Conflict conflict) const {
    conflict.is_accepted = options.accepted.covers(conflict.site);
    finding.conflicts.push_back(std::move(conflict));
}

void Checker::assess(Finding &finding, oracle::AddressSpace &space) {
    const client::Stack &kernel = finding.kernel;
    const bool reads_sframe = options.limits.sources & USTACK_SOURCE_SFRAME;
    for (const client::Frame &taken : kernel.frames) {
        const oracle::Frame frame = locate(space, std::to_underlying(taken.address), taken.exact);
        const bool ends_on_damage = kernel.end == End::bad_table && &taken == &kernel.frames.back();
        // A search in a table that is out of order may find nothing wrong, so the oracle looks too.
        const bool has_damaged_sframe =
            reads_sframe && frame.code_address() && frame.mapping->image->has_damaged_sframe();
        if (!taken.conflict && !ends_on_damage && !has_damaged_sframe)
            continue;
        if (const Conflict *conflict = conflicts_.at(frame))
            note_conflict(finding, *conflict);
        else
            note_conflict(finding, {site_of(frame), taken.conflict
                                                        ? "the module finds that its tables differ"
                                                        : "the module finds its table damaged"});
    }
    if (is_mismatch(finding.verdict.outcome) && !finding.reference.frames.empty())
        assess_mismatch(finding);
}

void Checker::assess_mismatch(Finding &finding) {
    const auto frames = std::span(finding.reference.frames).first(finding.blamed_frame() + 1);
    Outcome &outcome = finding.verdict.outcome;
    // On SFrame alone the module follows a false row, and the oracle, which reads .eh_frame, does
    // not. A stack that the shadow stack has proved wrong fails even if that row is well known.
    const std::uint32_t tables = USTACK_SOURCE_SFRAME | USTACK_SOURCE_EH_FRAME;
    for (const oracle::Frame &frame : frames) {
        const Conflict *conflict = (options.limits.sources & tables) == USTACK_SOURCE_SFRAME
                                       ? conflicts_.at(frame)
                                       : nullptr;
        if (!conflict)
            continue;
        note_conflict(finding, *conflict);
        if (finding.by_shadow)
            outcome = Outcome::tables_fault;
        else if (!finding.conflicts.back().fails())
            outcome = Outcome::accepted;
    }
    if (options.accepted.covers(site_of(frames.back())))
        outcome = Outcome::accepted;
}

std::optional<replay::Scene> Checker::gather_evidence(const Finding &finding, const Start &start,
                                                      oracle::AddressSpace &space) {
    if (!is_mismatch(finding.verdict.outcome) || saved_ >= max_detailed_mismatches)
        return std::nullopt;
    return capture_scene(finding, start, space, options.limits, conflicts_);
}

void Checker::report(Finding &finding, std::optional<replay::Scene> evidence) {
    if (evidence && is_mismatch(finding.verdict.outcome) && saved_ < max_detailed_mismatches) {
        ++saved_;
        if (const Result<> kept = keep_evidence(finding, *evidence, options.replay_folder); !kept)
            complain(kept.error().message);
    }
    summary.count(finding);
    if (observer_)
        observer_(finding);
}

void Checker::report_alone(const client::Stack &kernel) {
    if (kernel.end == End::task_gone || kernel.end == End::unsupported_task) {
        ++summary.ends[kernel.end];
        return;
    }
    const oracle::Stack nothing{.end = End::task_gone};
    Finding finding{.kernel = kernel,
                    .reference = nothing,
                    .verdict = kernel.frames.empty() ? compare(kernel, nothing)
                                                     : Verdict{Outcome::unchecked, 0,
                                                               "its registers did not arrive"}};
    report(finding);
}

} // namespace ustack::verify
