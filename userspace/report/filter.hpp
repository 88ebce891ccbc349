// SPDX-License-Identifier: GPL-2.0-only
// Picks samples by process, thread, event and time.
#pragma once

#include "recording/profile.hpp"

namespace ustack::report {

// An empty list picks everything.
struct FilterOptions {
    std::vector<std::uint32_t> pids;
    std::vector<std::uint32_t> tids;
    std::vector<std::string> comms;
    std::vector<std::string> events;
    // "START,STOP" in seconds, as samples print them, or with + from the recording's start.
    // Either may be left out.
    std::string time;
};

class Filter {
public:
    [[nodiscard]] static Result<Filter> create(const FilterOptions &options,
                                               const recording::Profile &profile);

    [[nodiscard]] bool passes(const recording::Sample &sample) const {
        return threads_[sample.thread] && events_[sample.event] && sample.time >= start_ &&
               sample.time <= stop_;
    }

private:
    std::vector<bool> threads_;
    std::vector<bool> events_;
    std::uint64_t start_ = 0;
    std::uint64_t stop_ = UINT64_MAX;
};

} // namespace ustack::report
