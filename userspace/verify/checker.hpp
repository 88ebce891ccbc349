// SPDX-License-Identifier: GPL-2.0-only
// What sampling and stepping share: the session, the oracle's files and the running summary.
#pragma once

#include "client/session.hpp"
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

    // Compares the stack with the oracle's, as a Finding's verdict.
    [[nodiscard]] Verdict judge(const client::Stack &kernel, const oracle::Stack &oracle) const;
    // Saves a replay file if this is one of the first mismatches. The task must not have moved.
    void preserve(Finding &finding, const Start &start, oracle::AddressSpace &space) const;
    void report(const Finding &finding);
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

    const Observer &observer_;
    std::uint64_t earlier_timeouts_;
};

// Each runs the command to its end, and gives its status.
[[nodiscard]] Result<int> check_samples(Checker &checker, client::Command &command);
[[nodiscard]] Result<int> check_steps(Checker &checker, client::Command &command);

} // namespace ustack::verify
