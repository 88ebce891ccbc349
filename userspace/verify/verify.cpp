// SPDX-License-Identifier: GPL-2.0-only
// One run from start to end, and its counts.
#include "verify/verify.hpp"

#include "process/signal_relay.hpp"
#include "verify/checker.hpp"

namespace ustack::verify {
namespace {

void add_to(Tally &tally, const oracle::Frame &frame) {
    if (tally.count++ == 0)
        tally.first_offset = frame.offset;
}

Place place_of(const oracle::Frame &frame) {
    return {frame.mapping ? frame.mapping->path : "", frame.function()};
}

} // namespace

void Summary::count(const Finding &finding) {
    const client::Stack &kernel = finding.kernel;
    const std::vector<oracle::Frame> &frames = finding.reference.frames;
    switch (finding.verdict.outcome) {
    case Outcome::unchecked:
        ++unchecked;
        return;
    case Outcome::mismatch:
        ++mismatches;
        break;
    case Outcome::guessed:
        ++guessed;
        break;
    case Outcome::tables_fault: {
        // The fault lies in the rule that led to the first wrong frame.
        const oracle::Frame &blamed = frames[std::max<std::size_t>(finding.verdict.frame, 1) - 1];
        add_to(table_faults[place_of(blamed)], blamed);
        break;
    }
    case Outcome::agrees:
        ++agree;
        if (kernel.end == End::complete) {
            ++complete;
        } else {
            // An address that is not mapped says less than the function whose rule gave it.
            const bool astray = kernel.end == End::unmapped && kernel.frames.size() > 1;
            const oracle::Frame &last = frames[kernel.frames.size() - (astray ? 2 : 1)];
            add_to(stops[{kernel.end, place_of(last)}], last);
        }
        break;
    }
    ++stacks;
    ++ends[kernel.end];
    for (const client::Frame &frame : kernel.frames) {
        if (frame.rule_source != RuleSource::none)
            ++rule_sources[frame.rule_source];
    }
}

Result<Summary> run(const Options &options, const Observer &observer) {
    // First, so that the child never holds the session open.
    client::Command command = USTACK_TRY(client::Command::prepare(options.command, options.launch));
    Checker checker = USTACK_TRY(Checker::open(options, observer));
    const process::SignalRelay relay(&command);
    checker.summary.command_status =
        USTACK_TRY(options.step ? check_steps(checker, command) : check_samples(checker, command));

    const ustack_session_status status = USTACK_TRY(checker.session.status());
    checker.summary.lost = status.lost_stacks;
    checker.summary.refused = status.refused;
    return std::move(checker.summary);
}

} // namespace ustack::verify
