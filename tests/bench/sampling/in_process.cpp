// SPDX-License-Identifier: GPL-2.0-only
// Costs that this process measures on itself: first samples, a full cache, and the idle module.
#include "client/session.hpp"
#include "rows.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace ustack::bench {
namespace {

using test::must;
using Relay = void (*)(void (*)());

void marker() {
    syscall(SYS_getppid);
}

// The least of several tries, which leaves out timer ticks.
double cpu_time_in(const std::function<void()> &action, int tries = 1) {
    const auto now = [] {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return (1e9 * static_cast<double>(time.tv_sec)) + static_cast<double>(time.tv_nsec);
    };
    double least = INFINITY;
    for (int i = 0; i < tries; i++) {
        const double start = now();
        action();
        least = std::min(least, now() - start);
    }
    return least;
}

// Samples this thread at each marker().
class Sampler {
public:
    Sampler() { must(session_.add(must(client::parse_trigger("syscalls:sys_enter_getppid")))); }

    // Loads new copies of a library, whose files are cached and whose tables are not built.
    std::vector<Relay> load(const std::string &name, int copies) {
        std::vector<Relay> relays;
        for (int i = 0; i < copies; i++) {
            const std::string path = folder_ / text("{}.so", loaded_++);
            std::filesystem::copy_file(program(name), path);
            void *library = dlopen(path.c_str(), RTLD_NOW);
            if (library == nullptr)
                throw std::runtime_error("cannot load " + path);
            relays.push_back(reinterpret_cast<Relay>(dlsym(library, "relay")));
            relays.back()([] {});
        }
        // A file counts as still changing for two ticks.
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        return relays;
    }

    double sample(Relay relay, int tries = 1) {
        const double time = cpu_time_in([&] { relay(marker); }, tries);
        const size_t records = must(session_.read({.stack = [](const client::Stack &stack) {
            if (stack.end != End::complete)
                throw std::runtime_error(text("a stack ends with {}", name(stack.end)));
        }}));
        if (records == 0)
            throw std::runtime_error("no sample was taken");
        return time;
    }

private:
    client::Session session_ = must(client::Session::open());
    test::TemporaryFolder folder_;
    int loaded_ = 0;
};

} // namespace

void compare_first_sample() {
    Sampler sampler;
    const auto first_sample = [&](const std::string &name) {
        double least = INFINITY;
        for (const Relay relay : sampler.load(name, 2))
            least = std::min(least, sampler.sample(relay));
        return least;
    };
    first_sample("text_0.so");
    print_comparison({.work = "the first sample in a 100 MB library",
                      .peer = "in a 1 MB one",
                      .unit = "instructions",
                      .ours = first_sample("text_100.so"),
                      .theirs = first_sample("text_1.so"),
                      .target = 2});
}

void compare_cached_objects() {
    Sampler sampler;
    std::vector<Relay> relays;
    // Each sample is in another library, so no small cache can hide the large one.
    const auto cost_among = [&](size_t objects) {
        relays.append_range(sampler.load("text_0.so", static_cast<int>(objects - relays.size())));
        double total = 0;
        for (int pass = 0; pass < 2; pass++) {
            total = 0;
            for (const Relay relay : relays)
                total += sampler.sample(relay);
        }
        return total / static_cast<double>(objects);
    };
    const double base = cost_among(100);
    print_comparison({.work = "a sample among 1,000 cached objects",
                      .peer = "among 100",
                      .unit = "instructions",
                      .ours = cost_among(1000),
                      .theirs = base,
                      .target = 1.3});
}

void compare_idle_cost() {
    constexpr int calls = 1000;
    const auto per_call = [] {
        const auto many = [] {
            for (int i = 0; i < calls; i++)
                marker();
        };
        return std::round(cpu_time_in(many, 10) / calls);
    };
    const double loaded = per_call();
    output_of({"rmmod", "ustack"});
    const double unloaded = per_call();
    output_of({"modprobe", "ustack"});
    print_comparison({.work = "a system call, nothing traced",
                      .peer = "module not loaded",
                      .unit = "instructions",
                      .ours = loaded,
                      .theirs = unloaded,
                      .target = 1});
}

} // namespace ustack::bench
