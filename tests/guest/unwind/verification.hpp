// SPDX-License-Identifier: GPL-2.0-only
// Runs `ustack verify --json`, and checks its stacks against the chains that a program announces.
#pragma once

#include "support/test.hpp"

namespace ustack::test {

using Words = std::vector<std::string>;
using Json = nlohmann::json;

constexpr const char *probe_event = "syscalls:sys_enter_getsid";

// See tests/programs/chain.h.
struct Chain {
    std::string name;
    Words pattern;
    // The finding for the system call that the chain was announced for.
    Json finding;

    [[nodiscard]] const Json &frames() const { return finding.at("kernel").at("frames"); }
    [[nodiscard]] std::string end() const { return finding.at("kernel").at("end"); }
    // One field of each frame, with "" for null. "symbol" comes from the oracle.
    [[nodiscard]] Words column(const std::string &field) const;
};

struct Verification {
    Outcome outcome;
    Json summary;
    std::vector<Json> findings;
    std::vector<Chain> chains;

    [[nodiscard]] std::uint64_t count(const std::string &field) const { return summary.at(field); }
    [[nodiscard]] const Chain &chain(const std::string &name) const;
    [[nodiscard]] Words chain_names() const;
};

// The summary, and standard error, which has the mismatches.
std::ostream &operator<<(std::ostream &stream, const Verification &run);

std::string program(const std::string &name);
std::string build_id_of(const std::string &path);

// How many stacks of a run may go without a verdict. Every run is held to this.
struct Allowance {
    std::uint64_t unchecked = 0;
    std::uint64_t refused = 0;
    std::uint64_t corrected = 0;
};

Verification run_verify(const Words &options, const Words &command, Allowance allowance = {});
// Takes a stack at each event, and pairs it with the chain that was announced for it.
Verification run_chains(const Words &command, Words options = {},
                        const std::string &event = probe_event);

// No mismatch, nothing dropped, and a command that succeeded.
void expect_clean(const Verification &run);
// No mismatch either, but status 1 for faulty tables in this file and in no other.
void expect_conflicts_in(const Verification &run, const std::string &path);
// The stack is the whole chain, and the oracle's.
void expect_whole(const Chain &chain);
// The run is clean, and announced just these chains, all whole.
void expect_whole(const Verification &run, const Words &names);
// The stack is the first `frames` of the chain, and the oracle confirms why it ends.
void expect_cut(const Chain &chain, std::size_t frames, const std::string &end);
// Whether the stack is the chain, whatever the oracle says.
bool matches(const Chain &chain);

} // namespace ustack::test
