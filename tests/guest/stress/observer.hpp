// SPDX-License-Identifier: GPL-2.0-only
// A session with a reader thread, which checks each stack against what its workload claims.
#pragma once

#include "stress/claims.h"
#include "watch.hpp"

#include <map>
#include <thread>
#include <unordered_set>

namespace ustack::test {

claims &shared_claims();

struct Tally {
    std::uint64_t events = 0;
    std::uint64_t stacks = 0;
    client::Lost lost;
    std::map<End, std::uint64_t> ends;
    // Claimed stacks that were right to their outermost frame.
    std::uint64_t proved = 0;
    // Claimed stacks that were right as far as they went, and ended with table-unavailable.
    std::uint64_t unavailable = 0;
    ustack_session_status status{};

    // Fails the test if the stack contradicts its claim, or itself.
    void add(const client::Stack &stack);
};

class Observer {
public:
    enum class Scope : std::uint8_t {
        // The programs that the calling thread starts from now on, and their descendants.
        programs,
        system,
    };

    // Watches the marker, and `triggers`.
    explicit Observer(std::vector<std::string> triggers = {}, Scope scope = Scope::programs,
                      const client::SessionOptions &options = {});

    // Returns once the reader has seen a stack proved.
    void await_proof() const;
    // Stops, and checks the session's counters against its records. All programs have ended.
    Tally finish();

    client::Session session;

private:
    void read();
    bool adds_up();

    Scope scope_;
    Tally tally_;
    std::atomic<bool> has_proof_ = false;
    std::unordered_set<std::uint64_t> promised_;
    std::unordered_set<std::uint64_t> answered_;
    std::jthread reader_;
};

// Waits for `condition`, for far longer than it can honestly take.
[[nodiscard]] bool eventually(const std::function<bool()> &condition);

} // namespace ustack::test
