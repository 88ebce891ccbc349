// SPDX-License-Identifier: GPL-2.0-only
// The live line on a terminal, and the summary that closes a run.
#pragma once

#include "record/collector.hpp"

namespace ustack::record {

class Meter {
public:
    explicit Meter(bool quiet);
    Meter(const Meter &) = delete;
    Meter &operator=(const Meter &) = delete;
    ~Meter() { clear(); }

    void show(const Tally &tally, const recording::Profile &profile);
    // Loss is reported even when quiet.
    void summarize(const Tally &tally, const recording::Profile &profile, const std::string &path,
                   std::uint64_t bytes);

private:
    void clear();

    bool quiet_;
    bool shown_ = false;
};

} // namespace ustack::record
