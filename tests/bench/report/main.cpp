// SPDX-License-Identifier: GPL-2.0-only
// The time and memory of `ustack report`, natively, on large recordings whose frames lie in the
// functions of a real C++ library.
#include "bench/support/bench.hpp"
#include "elf/elf_file.hpp"
#include "recording/writer.hpp"

#include <iostream>
#include <random>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

namespace ustack::bench {
namespace {

using recording::Id;
using test::must;

constexpr const char *library_path = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6";
constexpr int distinct_stacks = 20'000;
constexpr int depth = 32;

// Like a real program's, they share their outer frames and differ in the inner ones.
std::vector<Id> add_stacks(recording::Builder &tables, std::mt19937 &random) {
    const elf::File library = must(elf::File::open(library_path));
    const Id object = tables.object({.path = library_path, .build_id = library.build_id()});
    std::vector<Id> frames;
    for (const elf::Symbol &symbol : library.symbols(SHT_DYNSYM)) {
        if (symbol.type != STT_FUNC)
            continue;
        const auto offset = std::to_underlying(*library.to_offset(ElfAddress{symbol.address}));
        frames.push_back(tables.frame({offset, offset, object, RuleSource::eh_frame, true}));
    }

    std::vector<Id> stacks;
    std::vector<Id> path{recording::empty_stack};
    while (stacks.size() < distinct_stacks) {
        while (path.size() <= depth)
            path.push_back(tables.stack(path.back(), frames[random() % frames.size()]));
        stacks.push_back(path.back());
        path.resize(depth - random() % 8);
    }
    return stacks;
}

void write_recording(const std::string &path, std::uint64_t samples) {
    std::mt19937 random(1);
    recording::Writer writer(must(open_file(path, O_WRONLY | O_CREAT)), path);
    writer.tables().add_event({"cpu-clock", recording::Unit::cpu_nanoseconds});
    writer.tables().thread(10, 10, "program");
    const std::vector<Id> stacks = add_stacks(writer.tables(), random);
    for (std::uint64_t i = 1; i <= samples; ++i)
        writer.add({.time = i * 250'000,
                    .cookie = i,
                    .period = 250'000,
                    .user_stack = stacks[random() % stacks.size()]});
    must(writer.finish());
}

struct Usage {
    double seconds;
    double megabytes;
};

Usage report(const std::string &path, const std::string &format) {
    const std::string tool = test::staged("bin/ustack");
    const char *arguments[] = {"ustack",       "report", "-i",        path.c_str(), "--format",
                               format.c_str(), "-o",     "/dev/null", nullptr};
    pid_t child = 0;
    int status = 0;
    rusage usage{};
    if (posix_spawn(&child, tool.c_str(), nullptr, nullptr, const_cast<char **>(arguments),
                    environ) != 0 ||
        wait4(child, &status, 0, &usage) != child || status != 0)
        throw std::runtime_error(text("the {} report failed", format));
    const auto seconds = [](timeval time) { return time.tv_sec + (time.tv_usec / 1e6); };
    return {seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss * 1024 / 1e6};
}

void compare_reports() {
    const test::TemporaryFolder folder;
    write_recording(folder / "small", 100'000);
    write_recording(folder / "large", 1'000'000);
    for (const std::string format : {"tree", "folded", "pprof", "html"}) {
        const Usage large = report(folder / "large", format);
        const std::string work = text("a {} report of 1,000,000 samples", format);
        print_comparison({work, "the budget", "seconds", large.seconds, 2, 1});
        print_comparison({work, "the budget", "MB", large.megabytes, 200, 1});
        if (format != "tree")
            continue;
        const Usage small = report(folder / "small", format);
        print_comparison({work, "of 100,000", "seconds", large.seconds, small.seconds, 11});
        print_comparison({work, "of 100,000", "MB", large.megabytes, small.megabytes, 1.3});
    }
    // These print every sample, gigabytes in all.
    for (const std::string format : {"script", "json"})
        print_comparison({text("a {} report of 1,000,000 samples", format), "the budget", "seconds",
                          report(folder / "large", format).seconds, 2, 1});
}

} // namespace
} // namespace ustack::bench

int main() try {
    ustack::bench::compare_reports();
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
