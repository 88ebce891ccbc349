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
                          .initial_sp = record.start_stack,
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

Verdict Checker::judge(const client::Stack &kernel, const oracle::Stack &oracle) const {
    bool tables_timed_out = false;
    if (kernel.end == End::table_unavailable) {
        const Result<ustack_status> status = client::module_status();
        tables_timed_out = status && status->cold_timeouts > earlier_timeouts_;
    }
    return compare(kernel, oracle, tables_timed_out);
}

void Checker::preserve(Finding &finding, const Start &start, oracle::AddressSpace &space) const {
    if (finding.verdict.outcome != Outcome::mismatch ||
        summary.mismatches >= max_detailed_mismatches)
        return;
    if (const Result<> saved = keep_evidence(finding, start, space, options); !saved)
        complain(saved.error().message);
}

void Checker::report(const Finding &finding) {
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
    report({.kernel = kernel,
            .reference = nothing,
            .verdict = kernel.frames.empty()
                           ? compare(kernel, nothing)
                           : Verdict{Outcome::unchecked, 0, "its registers did not arrive"}});
}

} // namespace ustack::verify
