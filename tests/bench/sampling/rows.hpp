// SPDX-License-Identifier: GPL-2.0-only
// The comparisons of sampling. All run under --icount, where a nanosecond is an instruction.
#pragma once

#include "bench/support/bench.hpp"

namespace ustack::bench {

using Words = std::vector<std::string>;

constexpr int sample_period = 100000;
constexpr const char *recording = "/tmp/bench.data";

inline Words operator+(Words first, const Words &second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

inline std::string program(const std::string &name) {
    return test::staged("programs/bench/" + name);
}

// Each goes before a command, and samples it into a new `recording`.
Words under_ustack();
Words under_perf(const std::string &call_graph);

// How many samples ustack's recording holds. Throws unless nearly all are complete.
double complete_samples();

// What a sample of the given depth costs the program, with ustack.
double cost_at_depth(int frames);

void compare_sample_cost();
void compare_scaling();
void compare_whole_profile();
void compare_first_sample();
void compare_cached_objects();
void compare_idle_cost();

} // namespace ustack::bench
