// SPDX-License-Identifier: GPL-2.0-only
// What sampling and stepping share: the session, the oracle's files and the running summary.
#pragma once

#include "client/session.hpp"
#include "replay/scene.hpp"
#include "verify/verify.hpp"

namespace ustack::verify {

// A state record: where a walk began.
struct Start {
    ustack_state_record record;
    oracle::Thread thread;
};

[[nodiscard]] Start decode_start(const client::RawRecord &raw);

class Checker {
public:
    [[nodiscard]] static Result<Checker> open(const Options &options, const Observer &observer);

    // A stack goes through these in turn. Its task must stand still for all but report().
    [[nodiscard]] oracle::Stack ask_oracle(const client::Stack &kernel, const Start &start,
                                           oracle::AddressSpace &space) const;
    [[nodiscard]] Verdict judge(const client::Stack &kernel, const oracle::Stack &oracle) const;
    // Notes the faulty tables that the walk met, and sets aside what is known or accepted.
    void assess(Finding &finding, oracle::AddressSpace &space);
    // Only for a mismatch, and only until enough are saved.
    [[nodiscard]] std::optional<replay::Scene>
    gather_evidence(const Finding &finding, const Start &start, oracle::AddressSpace &space);
    void report(Finding &finding, std::optional<replay::Scene> evidence = std::nullopt);
    // For a stack that the oracle cannot be asked about, because no state record came with it.
    void report_alone(const client::Stack &kernel);

    const Options &options;
    client::Session session;
    oracle::ImageCache images;
    Summary summary;

private:
    Checker(const Options &wanted, client::Session opened, const Observer &observer,
            std::uint64_t timeouts)
        : options(wanted), session(std::move(opened)), observer_(observer),
          earlier_timeouts_(timeouts) {}

    void note_conflict(Finding &finding, Conflict conflict) const;
    void assess_mismatch(Finding &finding);

    ConflictFinder conflicts_;
    std::uint64_t saved_ = 0;
    const Observer &observer_;
    std::uint64_t earlier_timeouts_;
};

// Each runs the command to its end, and gives its status.
[[nodiscard]] Result<int> check_samples(Checker &checker, client::Command &command);
[[nodiscard]] Result<int> check_steps(Checker &checker, client::Command &command);

} // namespace ustack::verify
