// SPDX-License-Identifier: GPL-2.0-only
// Stock perf through the PMU.
#include "support/lacks.hpp"
#include "tracing.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ustack::test {
namespace {

using testing::HasSubstr;

constexpr std::size_t perf_depth_limit = 127;
// Runs for a second of CPU time, however fast the machine.
constexpr const char *python_work = R"(
import json, os, time
end = time.process_time() + 1
while time.process_time() < end:
    sorted(json.loads(json.dumps([[i, str(i)] for i in range(200)])), key=repr)
    os.stat("/")
)";

// The frames of a sample, innermost first.
using Chain = std::vector<std::string>;

class Pmu : public testing::Test {
protected:
    void record(const std::vector<std::string> &arguments) const {
        std::vector<std::string> command{"perf", "record",        "-g", "-o", data,
                                         "-B",   "--no-bpf-event"};
        // On s390x, -g alone asks for stack copies.
        if (kernel_lacks("perf-dwarf"))
            command.insert(command.end(), {"--call-graph", "fp"});
        command.insert(command.end(), arguments.begin(), arguments.end());
        without_kernel_symbols(command);
    }

    [[nodiscard]] std::string perf(const std::string &tool,
                                   std::vector<std::string> arguments) const {
        arguments.insert(arguments.begin(), {"perf", tool, "-i", data, "--no-inline"});
        return without_kernel_symbols(arguments).out;
    }

    [[nodiscard]] std::vector<Chain> chains_of(const std::string &comm) const {
        std::vector<Chain> chains;
        for (const std::string &sample : split(
                 perf("script", {"--max-stack", "4096", "-c", comm, "-F", "comm,ip,sym,dso,dsoff"}),
                 "\n\n"))
            chains.push_back(lines_with(sample, "\t"));
        return chains;
    }

    // Whether it ends in an entry stub: python's, the loader's, or in execve that of perf itself.
    // The last two have no symbols.
    static bool is_whole(const Chain &chain) {
        constexpr std::uint64_t stub_size = 128;
        const std::string last = chain.empty() ? "" : chain.back();
        const std::size_t path = last.find("(/usr/");
        const std::size_t plus = last.rfind('+');
        if (last.contains(" _start (") || path == std::string::npos)
            return last.contains(" _start (");
        Elf64_Ehdr header{};
        const Fd file = must(open_file(last.substr(path + 1, plus - path - 1)));
        return read(file.get(), &header, sizeof header) > 0 &&
               std::stoull(last.substr(plus + 1), nullptr, 16) - header.e_entry < stub_size;
    }

    void expect_whole_python_chains() const {
        std::size_t fitting = 0;
        std::size_t whole = 0;
        std::size_t with_kernel = 0;
        std::string others;
        std::vector<Chain> chains = chains_of("python3");
        const std::size_t all = chains.size();
        // Late in execve and in exit there is no user stack to reach the end of.
        const auto has_user_frames = [](const Chain &chain) {
            return !chain.empty() && chain.back().contains("(/usr/");
        };
        chains.erase(chains.begin(), std::ranges::find_if(chains, has_user_frames));
        while (!chains.empty() && !has_user_frames(chains.back()))
            chains.pop_back();

        for (const Chain &chain : chains) {
            if (chain.size() >= perf_depth_limit)
                continue;
            ++fitting;
            whole += is_whole(chain) ? 1 : 0;
            with_kernel += is_whole(chain) && !chain.front().contains("(/usr/") ? 1 : 0;
            if (!is_whole(chain) && !chain.empty())
                others += chain.back() + "\n";
        }
        std::cout << text("{} samples, {} with a user stack that fits, {} of them whole\n", all,
                          fitting, whole)
                  << others;
        EXPECT_GE(fitting, 100U);
        EXPECT_GT(with_kernel, 0U);
        EXPECT_GE(whole * 100, fitting * 99);
    }

    const TemporaryFolder folder;
    const std::string data = folder / "perf.data";
};

TEST_F(Pmu, ReachesPythonsOutermostFramePerTask) {
    record({"-e", "ustack//", "-F", "500", "--", "python3", "-c", python_work});
    expect_whole_python_chains();
    EXPECT_THAT(perf("report", {"--stdio", "--children", "-g", "none", "-s", "sym"}),
                testing::ContainsRegex("(9[0-9]|100|[5-8][0-9])\\.[0-9]+% .* Py_BytesMain"));
    EXPECT_EQ(counters().consumers, 0U);
}

TEST_F(Pmu, GivesChainsInPlaceOfStackCopies) {
    if (kernel_lacks("perf-dwarf")) {
        perf_event_attr attributes = sampling_attributes();
        attributes.sample_type |= PERF_SAMPLE_STACK_USER;
        attributes.sample_stack_user = 1024;
        EXPECT_EQ(open_perf_event(attributes), -EOPNOTSUPP);
        return;
    }
    record({"-e", "ustack//", "--call-graph", "dwarf", "-F", "500", "--", "python3", "-c",
            python_work});
    expect_whole_python_chains();
}

TEST_F(Pmu, ReachesPythonsOutermostFrameSystemWide) {
    record({"-e", "ustack/fp/", "-F", "500", "-a", "--", "python3", "-c", python_work});
    expect_whole_python_chains();
}

TEST_F(Pmu, KeepsToPerfsDepthLimit) {
    const Setting limit("/proc/sys/kernel/perf_event_max_stack", "200");
    // Slowly: under emulation, a walk this deep takes milliseconds.
    // For a second of CPU time, so that a slow machine takes no more samples than a fast one.
    record({"-e", "ustack//", "-F", "40", "--", "sh", "-c",
            "ulimit -t 1; $0 300 1000000000 || true", caller()});
    std::size_t deepest = 0;
    for (const Chain &chain : chains_of("caller"))
        deepest = std::max(deepest, chain.size());
    EXPECT_EQ(deepest, 200U);
}

TEST_F(Pmu, RefusesWhatItCannotDo) {
    perf_event_attr attributes = sampling_attributes();
    attributes.config = 2;
    EXPECT_EQ(open_perf_event(attributes), -EINVAL);
    attributes = sampling_attributes();
    attributes.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attributes.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    EXPECT_EQ(open_perf_event(attributes), -EOPNOTSUPP);
    EXPECT_EQ(counters().consumers, 0U);
}

TEST_F(Pmu, LeavesTimeToRunAtTheShortestPeriod) {
    perf_event_attr attributes = sampling_attributes();
    attributes.sample_period = 1;
    const std::uint64_t skipped = statistic("perf_skipped");
    const std::uint64_t complete = statistic("perf_complete");
    const Fd event(open_perf_event(attributes));
    ASSERT_TRUE(event);
    spin_until([&] { return statistic("perf_complete") > complete + 100; });
    EXPECT_GT(statistic("perf_complete"), complete + 100);
    EXPECT_GT(statistic("perf_skipped"), skipped);
}

// A sample taken on the way into the call that moves the task away finds no event afterwards.
TEST_F(Pmu, TellsPerfOfEachSampleThatItLoses) {
    perf_event_attr attributes = sampling_attributes();
    attributes.sample_period = 200000;
    attributes.read_format = PERF_FORMAT_LOST;
    const std::uint64_t before = statistic("perf_lost");
    const Affinity pinned(0);
    PerfBuffer buffer(attributes, 0);
    std::uint64_t reported = 0;
    const auto take_reports = [&] {
        for (const PerfRecord &record : buffer.read(PERF_RECORD_LOST))
            reported += record.words.at(1);
        return reported;
    };
    spin_until([&] {
        const Affinity moved(1);
        return take_reports() >= 3;
    });

    const std::uint64_t lost = statistic("perf_lost") - before;
    spin_until([&] { return take_reports() >= lost; });
    EXPECT_GE(lost, 3U);
    EXPECT_EQ(reported, lost);
    std::array<std::uint64_t, 2> counts{};
    ASSERT_EQ(read(buffer.fd(), counts.data(), sizeof counts), std::ssize(counts) * 8);
    EXPECT_EQ(counts[1], lost);
}

TEST_F(Pmu, FollowsAChildThatHasGivenUpItsPrivileges) {
    perf_event_attr attributes = sampling_attributes();
    attributes.inherit = 1;
    const Fd event(open_perf_event(attributes));
    ASSERT_TRUE(event);
    EXPECT_EQ(in_child([] { return setuid(1000) == 0 ? in_child([] { return 7; }) : 1; }), 7);
}

// Before Linux 6.2, a task's perf context points to the PMU of its first event for good.
TEST_F(Pmu, LeavesNothingInATaskThatOutlivesTheModule) {
    const int status = in_child([] {
        if (close(open_perf_event(sampling_attributes())) != 0)
            return 1;
        return run_shell("rmmod ustack && sleep 0.1 && modprobe ustack").status;
    });
    EXPECT_EQ(status, 0);
}

TEST_F(Pmu, StopsAtASetuidProgram) {
    const std::string program = folder / "setuid";
    std::filesystem::copy_file(caller(), program);
    ASSERT_EQ(chown(program.c_str(), 1000, 1000), 0);
    ASSERT_EQ(chmod(program.c_str(), 04755), 0);
    const std::string script = text("{} 5 20000; {} 5 20000; :", caller(), program);
    record({"-e", "ustack//", "-c", "500000", "--", "sh", "-c", script});
    const std::string shown = perf("script", {"-F", "comm,ip,dso"});
    EXPECT_THAT(shown, HasSubstr(caller()));
    EXPECT_THAT(shown, testing::Not(HasSubstr("setuid")));
}

} // namespace
} // namespace ustack::test
