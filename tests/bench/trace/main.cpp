// SPDX-License-Identifier: GPL-2.0-only
// What a traced system call costs the tracer and the program together, beside strace and perf.
#include "bench/support/bench.hpp"

#include <iostream>

namespace ustack::bench {
namespace {

using Words = std::vector<std::string>;

constexpr const char *output = "/tmp/bench.trace";
constexpr int few = 200;
constexpr int many = 5200;

int lines_with(std::string_view word) {
    const std::string lines = test::must(read_file(output));
    int found = 0;
    for (std::size_t at = lines.find(word); at != std::string::npos; at = lines.find(word, at + 1))
        ++found;
    return found;
}

// The difference between two runs leaves out the tracer's start.
double cost(const Words &tracer) {
    const auto total = [&](int calls) {
        Words command = tracer;
        command.append_range(
            Words{test::staged("programs/bench/deep_calls"), std::to_string(calls)});
        std::filesystem::remove(output);
        return cpu_time_of(command);
    };
    total(few);
    const double base = total(few);
    return (total(many) - base) / (many - few);
}

double cost_per_line(const Words &tracer) {
    const double result = cost(tracer);
    if (const int shown = lines_with("getppid("); shown != many)
        throw std::runtime_error(text("{} showed {} of {} calls", tracer[0], shown, many));
    return result;
}

void compare_tracers() {
    const double with_stack =
        cost_per_line({"ustack", "trace", "-k", "-e", "getppid", "-o", output, "--"});
    if (lines_with(" > ") != 32 * many || lines_with(" > descend") != 27 * many)
        throw std::runtime_error("the stacks are not whole and named");
    print_comparison({"a traced call with 32 named frames", "strace, no stack", "instructions",
                      with_stack, cost_per_line({"strace", "-e", "getppid", "-o", output, "--"}),
                      1});
    print_comparison(
        {"a traced call", "perf trace", "instructions",
         cost_per_line({"ustack", "trace", "-e", "getppid", "-o", output, "--"}),
         cost_per_line({"perf", "trace", "-m", "1024", "-e", "getppid", "-o", output, "--"}), 0.5});
    print_comparison({"a call that -e leaves out", "untraced", "instructions",
                      cost({"ustack", "trace", "-e", "chdir", "-o", output, "--"}), cost({})});
}

} // namespace
} // namespace ustack::bench

int main() try {
    ustack::bench::compare_tracers();
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
