// SPDX-License-Identifier: GPL-2.0-only
// What benchmarks share: measuring a command, and printing a comparison.
#include "bench/support/bench.hpp"

#include <iostream>
#include <sys/resource.h>

namespace ustack::bench {
namespace {

double children_cpu_time() {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return 1e9 * static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e3 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

} // namespace

void print_comparison(const Comparison &comparison) {
    nlohmann::ordered_json line{{"work", comparison.work},     {"peer", comparison.peer},
                                {"unit", comparison.unit},     {"ours", comparison.ours},
                                {"theirs", comparison.theirs}, {"target", nullptr}};
    if (comparison.target)
        line["target"] = *comparison.target;
    std::cout << line << '\n' << std::flush;
}

std::string output_of(const std::vector<std::string> &command) {
    test::Outcome outcome = test::run(command);
    if (outcome.status != 0)
        throw std::runtime_error(
            text("{} ended with status {}: {}", command[0], outcome.status, outcome.err));
    return std::move(outcome.out);
}

double cpu_time_of(const std::vector<std::string> &command) {
    const double before = children_cpu_time();
    output_of(command);
    return children_cpu_time() - before;
}

} // namespace ustack::bench
