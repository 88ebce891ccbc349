// SPDX-License-Identifier: GPL-2.0-only
// What one sample costs the sampled program, the timer interrupt included.
#include "rows.hpp"

namespace ustack::bench {
namespace {

struct Spin {
    int frames = 32;
    int threads = 1;
    int mappings = 0;
};

Words record_options() {
    std::filesystem::remove(recording);
    return {"record", "-e", "cpu-clock", "-c", std::to_string(sample_period), "-o", recording};
}

double cost(const Words &profiler, const std::string &name, const Spin &spin) {
    const Words command{program(name), std::to_string(spin.frames), "30000000",
                        std::to_string(spin.threads), std::to_string(spin.mappings)};
    const double alone = std::stod(output_of(command));
    const double sampled = std::stod(output_of(profiler + command));
    return (sampled - alone) / (sampled / sample_period);
}

double our_cost(const Spin &spin) {
    const double result = cost(under_ustack(), "spin", spin);
    complete_samples();
    return result;
}

void compare_with_perf(int frames, const std::string &call_graph, std::optional<double> target) {
    print_comparison({.work = text("a sample of {} frames", frames),
                      .peer = "perf " + call_graph,
                      .unit = "instructions",
                      .ours = cost_at_depth(frames),
                      .theirs = cost(under_perf(call_graph), "spin_fp", {.frames = frames}),
                      .target = target});
}

void compare_with_base(const std::string &work, const Spin &more, const std::string &peer,
                       const Spin &base, double target) {
    print_comparison({.work = "a sample " + work,
                      .peer = peer,
                      .unit = "instructions",
                      .ours = our_cost(more),
                      .theirs = our_cost(base),
                      .target = target});
}

} // namespace

Words under_ustack() {
    return Words{"ustack"} + record_options() + Words{"--"};
}

Words under_perf(const std::string &call_graph) {
    return Words{"perf"} + record_options() +
           Words{"--no-buildid-cache", "--no-bpf-event", "--call-graph", call_graph, "--"};
}

double complete_samples() {
    const std::string lines = output_of({"ustack", "report", "-i", recording, "--format", "json"});
    const auto count = [&](std::string_view word) {
        double found = 0;
        for (size_t at = lines.find(word); at != std::string::npos; at = lines.find(word, at + 1))
            found++;
        return found;
    };
    const double samples = count("\n");
    const double complete = count("\"complete\"");
    if (samples == 0 || complete < 0.99 * (samples - count("\"task-gone\"")))
        throw std::runtime_error(text("only {} of {} stacks are complete", complete, samples));
    return samples;
}

double cost_at_depth(int frames) {
    return our_cost({.frames = frames});
}

void compare_sample_cost() {
    compare_with_perf(32, "fp", 1.5);
    compare_with_perf(100, "fp", std::nullopt);
#ifdef __x86_64__
    compare_with_perf(32, "fp,defer", 0.75);
    compare_with_perf(100, "fp,defer", 0.75);
#endif
}

void compare_scaling() {
    compare_with_base("among 10,000 mappings", {.mappings = 10000}, "among 1,000",
                      {.mappings = 1000}, 1.3);
    compare_with_base("among 100 threads", {.threads = 100}, "among 10", {.threads = 10}, 1.3);
    compare_with_base("of 1,000 frames", {.frames = 1000}, "of 100", {.frames = 100}, 11);
}

} // namespace ustack::bench
