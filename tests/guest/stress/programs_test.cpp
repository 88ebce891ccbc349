// SPDX-License-Identifier: GPL-2.0-only
// Whatever a program does, its stacks are right or say why they stop, and it notices nothing.
#include "stress.hpp"
#include "support/fuse_file.hpp"

#include <dlfcn.h>
#include <sstream>

namespace ustack::test {
namespace {

// With time enough for any read, nothing excuses a short stack.
class Programs : public Stress {
protected:
    void expect_whole_stacks(const Workload &workload) {
        EXPECT_EQ(trace(workload).unavailable, 0U);
    }

    Parameter wait{"wait_ms", 120000};
};

TEST_F(Programs, SleepAndGainNoInterruption) {
    expect_whole_stacks({"sleeps", 3});
}

TEST_F(Programs, NestSignalsOnTwoStacks) {
    expect_whole_stacks({"signals", 4});
}

TEST_F(Programs, MoveTheirVdso) {
    expect_whole_stacks({"moved_vdso"});
}

TEST_F(Programs, ExecExitAndDieAmongThreads) {
    trace({"departures"});
}

TEST_F(Programs, LoadAndUnloadLibrariesInThreads) {
    expect_whole_stacks({"libraries", 2});
}

TEST_F(Programs, RunFromEveryKindOfFile) {
    expect_whole_stacks({"file_kinds", 2});
}

// Emulated s390x has no huge pages.
#ifndef __s390x__
TEST_F(Programs, RunFromHugePages) {
    must(write_file("/proc/sys/vm/nr_hugepages", "1"));
    expect_whole_stacks({"file_kinds", 1, "huge"});
    must(write_file("/proc/sys/vm/nr_hugepages", "0"));
}
#endif

TEST_F(Programs, RewriteTheirFiles) {
    expect_whole_stacks({"rewrites", 2});
}

TEST_F(Programs, TruncateTheirFilesDuringWalks) {
    trace({"truncations"});
}

TEST_F(Programs, PointTheirStackAnywhere) {
    const Tally tally = trace({"wild_stack_pointers", 2});
    // [vvar] may be ordinary memory, and s390x has no device to map.
    const unsigned pointers = std::endian::native == std::endian::big ? 9 : 10;
    EXPECT_GE(tally.ends.at(End::unreadable_stack) + tally.lost.stacks, pointers * scaled(2));
}

TEST_F(Programs, FillTheirStackWithGarbage) {
    EXPECT_TRUE(trace({"garbage_stacks", 10}).ends.contains(End::bad_return_address));
}

TEST_F(Programs, MapMutatedTables) {
    trace({"mutated_tables", 8});
}

#ifdef __x86_64__
TEST_F(Programs, Of32BitsAreNotUnwound) {
    const Tally tally =
        trace({staged("programs/stress/compat")}, {"raw_syscalls:sys_enter", "cpu-clock"});
    EXPECT_GE(tally.ends.at(End::unsupported_task), 100U);
    EXPECT_FALSE(tally.ends.contains(End::complete));
}
#endif

TEST_F(Programs, CarryUprobesAcrossForkAndExec) {
    void *library = dlopen(Relay::build(256).c_str(), RTLD_NOW);
    Dl_info found{};
    ASSERT_NE(dladdr(dlsym(library, "relay"), &found), 0);
    const std::string place =
        text("{}:{:#x}", Relay::build(256),
             static_cast<char *>(found.dli_saddr) - static_cast<char *>(found.dli_fbase));
    dlclose(library);

    const Probe entry("uprobe", 'p', "entry", place);
    const Probe exit("uprobe", 'r', "exit", place);
    for (const char *name : {"libraries", "departures"})
        EXPECT_GT(trace(command_for({name}), {entry.event(), exit.event()}).proved, 0U);
}

TEST_F(Programs, EscapeProbesOnTheWayOutAndInTheModule) {
    const Probe way_out("kprobe", 'r', "way_out", "task_work_run");
    const Probe walk("kprobe", 'p', "walk", "ustack:ustack_walk_begin");
    const Probe record("kprobe", 'p', "record", "ustack:ustack_ring_reserve");
    const Tally tally = trace(command_for({"one_file", 1, Relay::build(256)}),
                              {way_out.event(), walk.event(), record.event()});
    EXPECT_GT(tally.status.refused, 0U);
}

TEST_F(Programs, MeetAnyTracepoint) {
    std::istringstream lines(must(read_file("/sys/kernel/tracing/available_events")));
    const std::vector<std::string> events{std::istream_iterator<std::string>(lines), {}};
    const auto usable = [](const std::string &event) {
        auto trigger = client::parse_trigger(event);
        return trigger && Watch({}, {}).session.add(trigger->follow_command(gettid()));
    };
    std::vector<std::string> triggers;
    while (triggers.size() < scaled(2)) {
        if (const std::string &event = events[random_below(events.size())]; usable(event))
            triggers.push_back(event);
    }
    EXPECT_GT(trace(command_for({"forks"}), triggers).proved, 0U);
}

TEST_F(Programs, AgreeWithTheOracle) {
    constexpr std::array names{"signals", "libraries", "sleeps", "forks"};
    std::vector<std::string> words{"verify", "--json", "-e", text("cpu-clock,{}", marker_event)};
    std::vector<std::string> command = command_for({names[random_below(names.size())]});
    words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());

    const Load load({command_for({"one_file", 0, Relay::build(512)})});
    const Outcome outcome = run_ustack(words);
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_GT(outcome.json_lines().back().at("complete"), 0);
}

class Images : public Programs {
protected:
    Images() { shell("test -e /dev/loop-control || modprobe loop"); }

    // Unmounts it once `body` has run, which fails if anything still pins it.
    void with_image(int frame_size, const std::function<void(const std::string &)> &body) {
        const TemporaryFolder folder;
        shell(text("mount -t erofs -o ro,loop {} {}",
                   staged(text("programs/stress/relay_{}.erofs", frame_size)), folder.path()));
        body(folder / "relay.so");
        shell("umount " + folder.path());
    }
};

TEST_F(Images, SwappedOnOneDeviceAreToldApartAndUnmount) {
    Observer observer;
    for (unsigned i = 0; i < scaled(2); i++) {
        with_image(i % 2 ? 256 : 512, [&](const std::string &file) {
            EXPECT_EQ(run(command_for({"one_file", 1, file})).status, 0);
        });
    }
    EXPECT_EQ(observer.finish().proved, 3 * scaled(2));
}

TEST_F(Images, ThatFanotifyGuardsCostAStackAndNoMore) {
    Observer observer;
    with_image(256, [&](const std::string &file) {
        const Outcome outcome = run(command_for({"denied_reads", 1, file}));
        EXPECT_EQ(outcome.status, 0) << outcome;
    });
    const Tally tally = observer.finish();
    EXPECT_EQ(tally.unavailable, 1U);
    EXPECT_EQ(tally.proved, 1U);
}

class Swap : public Programs, public testing::WithParamInterface<std::string> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Swap);
INSTANTIATE_TEST_SUITE_P(Kernel, Swap, testing::ValuesIn(if_exists("/proc/swaps", "/dev/loop7")));

TEST_P(Swap, IsWaitedFor) {
    const TemporaryFolder folder;
    shell(text("modprobe loop; truncate -s 8M {0}; losetup {1} {0}; mkswap {1}; swapon {1}",
               folder / "swap", GetParam()));
#ifdef __aarch64__
    // Even without the module, QEMU's arm64 loses writes to a page that is swapped out twice.
    expect_whole_stacks({"swapped_stack", 1, "once"});
#else
    expect_whole_stacks({"swapped_stack", 4});
#endif
    shell(text("swapoff {0}; losetup -d {0}; grep -q '^pswpout [1-9]' /proc/vmstat", GetParam()));
}

using Files = Stress;

TEST_F(Files, ThatStallAndFailHoldNobodyUp) {
    const Parameter wait("wait_ms", 20);
    for (unsigned i = 0; i < scaled(1); i++) {
        FuseFile file(must(read_file(Relay::build(256))));
        const Relay resident_code(file.path());
        file.set_mode(FuseFile::Mode::stall);
        Watch watch({}, {});
        client::Trigger trigger = must(client::parse_trigger(marker_event));
        trigger.flags |= USTACK_TRIGGER_INHERIT;
        must(watch.session.add(trigger));
        for (std::array<std::jthread, 8> threads; std::jthread &thread : threads)
            thread = std::jthread(std::cref(resident_code));
        watch.read();
        EXPECT_THAT(watch.stacks, testing::SizeIs(8));
        EXPECT_THAT(watch.stacks,
                    testing::Each(testing::Field(&client::Stack::end, End::table_unavailable)));

        EXPECT_TRUE(eventually([&] { return watch.stack_of(marker).end == End::complete; }));
        file.set_mode(random_below(2) ? FuseFile::Mode::fail : FuseFile::Mode::serve);
        nap_below(20000);
        file.set_mode(FuseFile::Mode::serve);
        EXPECT_TRUE(eventually(
            [&] { return watch.stack_of(std::cref(resident_code)).end == End::complete; }));
    }
}

using Crowds = Stress;
constexpr client::SessionOptions roomy_ring{.ring_size = 1U << 25};

TEST_F(Crowds, OfThreadsAllWaitForAnAnswerAtOnce) {
    const unsigned threads = sized(100, 10000);
    // KASAN's larger stacks bring the kernel's own limit down to 6,600.
    must(write_file("/proc/sys/kernel/threads-max", "20000"));
    Observer observer({"syscalls:sys_enter_futex"}, Observer::Scope::programs, roomy_ring);
    const Outcome outcome = run(command_for({"thread_crowd", 1, std::to_string(threads)}));
    EXPECT_EQ(outcome.status, 0) << outcome;
    const Tally tally = observer.finish();
    EXPECT_EQ(tally.proved, threads);
    EXPECT_EQ(tally.status.refused, 0U);
}

TEST_F(Crowds, OfMappingsAreAllNamed) {
    const unsigned mappings = sized(300, 10000);
    Observer observer({}, Observer::Scope::programs, roomy_ring);
    EXPECT_EQ(run(command_for({"mapping_crowd", 1, std::to_string(mappings)})).status, 0);
    EXPECT_EQ(observer.finish().proved, mappings);
}

} // namespace
} // namespace ustack::test
