// SPDX-License-Identifier: GPL-2.0-only
// What benchmarks share: measuring a command, and printing a comparison.
#pragma once

#include "support/test.hpp"

#include <optional>

namespace ustack::bench {

struct Comparison {
    std::string work;
    std::string peer;
    std::string unit;
    double ours = 0;
    double theirs = 0;
    // The highest that ours / theirs may be. None: for information.
    std::optional<double> target;
};

// As a line of JSON, for `make bench` to gather.
void print_comparison(const Comparison &comparison);

// Standard output of a command that must succeed.
std::string output_of(const std::vector<std::string> &command);

// Nanoseconds of CPU time that a command, which must succeed, and its children use.
double cpu_time_of(const std::vector<std::string> &command);

} // namespace ustack::bench
