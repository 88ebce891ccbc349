// SPDX-License-Identifier: GPL-2.0-only
// However a process comes by the device, it gets only what its own capabilities allow.
#include "support/perf_buffer.hpp"
#include "user.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace ustack::test {
namespace {

using testing::HasSubstr;

constexpr std::uint32_t ring_size = USTACK_MIN_RING_SIZE;
constexpr ustack_trigger kernel_events{
    .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES, .period = 1, .cpu = -1};

size_t map_size() {
    return getpagesize() + 2 * size_t{ring_size};
}

int set_up(std::uint32_t flags) {
    return control(must(client::open_device()).get(), USTACK_IOC_SETUP,
                   ustack_setup{.flags = flags});
}

void expect_no_access(int device) {
    EXPECT_EQ(mmap(nullptr, map_size(), PROT_READ, MAP_SHARED, device, 0), MAP_FAILED);
    EXPECT_EQ(errno, EPERM);
    EXPECT_EQ(control(device, USTACK_IOC_ENABLE, 0), EPERM);
    EXPECT_EQ(control(device, USTACK_IOC_ADD_TRIGGER, kernel_events), EPERM);
    EXPECT_EQ(control(device, USTACK_IOC_SNAPSHOT, ustack_snapshot{.tid = 1}), EPERM);
    EXPECT_EQ(control(device, USTACK_IOC_READ_HELD, ustack_read_held{}), EPERM);
    EXPECT_EQ(control(device, USTACK_IOC_SESSION_STATUS, ustack_session_status{}), EPERM);
}

// Every number, so that a new ioctl cannot be forgotten.
void expect_no_ioctl(int device) {
    for (unsigned number = 0; number <= _IOC_NRMASK; number++)
        EXPECT_EQ(control(device, _IOWR(USTACK_IOC_MAGIC, number, int), 0), EPERM);
}

TEST(OrdinaryUser, CannotOpenTheDevice) {
    as_user({}, [] { EXPECT_EQ(open_file(USTACK_DEVICE).error().code, EPERM); });
    as_user({CAP_SYS_PTRACE}, [] { EXPECT_EQ(open_file(USTACK_DEVICE).error().code, EPERM); });
}

TEST(OrdinaryUser, IsToldWhichCapabilityEachCommandNeeds) {
    as_user({}, [] {
        for (const std::vector<std::string> &words :
             {std::vector<std::string>{"record", "-o", "/tmp/ordinary.data", "--", "true"},
              {"stack", "1"},
              {"trace", "--", "true"},
              {"verify", "--", "true"}}) {
            const Outcome outcome = run_ustack(words);
            EXPECT_EQ(outcome.status, 2) << outcome;
            EXPECT_THAT(outcome.err, HasSubstr("CAP_PERFMON"));
        }
    });
}

TEST(OrdinaryUser, GainsNothingFromAUserNamespace) {
    const Watch roots({.ring_size = ring_size});
    as_user({}, [&] {
        ASSERT_EQ(unshare(CLONE_NEWUSER), 0);
        ASSERT_TRUE(client::has_capability(CAP_PERFMON));
        EXPECT_EQ(open_file(USTACK_DEVICE).error().code, EPERM);
        expect_no_access(roots.session.fd());
    });
}

TEST(OrdinaryUser, GainsNothingFromAnInheritedDescriptor) {
    const Watch roots({.ring_size = ring_size});
    const Fd blank = must(client::open_device());
    as_user({}, [&] {
        expect_no_access(roots.session.fd());
        expect_no_ioctl(roots.session.fd());
        expect_no_ioctl(blank.get());
        EXPECT_FALSE(open_file(text("/proc/self/fd/{}", roots.session.fd())));
    });
}

TEST(OrdinaryUser, GainsNothingFromADescriptorThatItIsSent) {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()), 0);
    const Fd sender(ends[0]);
    const Fd receiver(ends[1]);
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
    msghdr message{.msg_control = room.data(), .msg_controllen = room.size()};
    cmsghdr *rights = CMSG_FIRSTHDR(&message);
    int &carried = *reinterpret_cast<int *>(CMSG_DATA(rights));
    {
        const Watch roots({.ring_size = ring_size});
        *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        carried = roots.session.fd();
        ASSERT_EQ(sendmsg(sender.get(), &message, 0), 0);
    }
    as_user({}, [&] {
        ASSERT_EQ(recvmsg(receiver.get(), &message, 0), 0);
        expect_no_access(carried);
    });
}

// A setuid program can be made to read or write a descriptor, but hardly to send it an ioctl.
TEST(OrdinaryUser, CannotHaveRootReadOrWriteTheDeviceForIt) {
    const Watch roots;
    marker();
    char byte = 0;
    EXPECT_EQ(read(roots.session.fd(), &byte, 1), -1);
    EXPECT_EQ(write(roots.session.fd(), &byte, 1), -1);
}

TEST(OrdinaryUser, InheritsNoRing) {
    const Watch roots({.ring_size = ring_size});
    void *ring = mmap(nullptr, map_size(), PROT_READ, MAP_SHARED, roots.session.fd(), 0);
    ASSERT_NE(ring, MAP_FAILED);
    EXPECT_NE(madvise(ring, map_size(), MADV_DOFORK), 0);
    EXPECT_THAT(must(read_file("/proc/self/maps")), HasSubstr(USTACK_DEVICE));

    // Nor can a debugger read it.
    char byte = 0;
    EXPECT_EQ(pread(must(open_file("/proc/self/mem")).get(), &byte, 1, std::bit_cast<off_t>(ring)),
              -1);
    as_user({}, [] {
        EXPECT_THAT(must(read_file("/proc/self/maps")), testing::Not(HasSubstr(USTACK_DEVICE)));
    });
    munmap(ring, map_size());
}

TEST(OrdinaryUser, CannotChangeTheLimits) {
    as_user({CAP_PERFMON}, [] {
        for (const auto &file :
             std::filesystem::directory_iterator("/sys/module/ustack/parameters"))
            EXPECT_FALSE(open_file(file.path(), O_WRONLY)) << file;
    });
}

TEST(OrdinaryUser, GetsNothingFromTheKernelsOwnTracers) {
    const std::string paranoia = "/proc/sys/kernel/perf_event_paranoid";
    const std::string before = must(read_file(paranoia));
    const auto number_in = [](const char *path) { return std::stoul(must(read_file(path))); };
    const std::array<std::pair<std::uint32_t, std::uint64_t>, 2> events{
        {{number_in("/sys/bus/event_source/devices/ustack/type"), 0},
         {PERF_TYPE_TRACEPOINT, number_in("/sys/kernel/tracing/events/ustack/ustack_stack/id")}}};
    const auto expect_events = [&](bool allowed) {
        for (const auto &[type, config] : events) {
            perf_event_attr attributes{.type = type, .size = sizeof attributes, .config = config};
            const Fd event(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0));
            EXPECT_EQ(static_cast<bool>(event), allowed) << type;
        }
    };

    must(write_file(paranoia, "-1"));
    as_user({CAP_PERFMON}, [&] { expect_events(true); });
    as_user({}, [&] {
        expect_events(false);
        ASSERT_EQ(unshare(CLONE_NEWUSER), 0);
        expect_events(false);
        EXPECT_FALSE(read_file("/sys/kernel/tracing/trace"));
        EXPECT_FALSE(write_file("/sys/kernel/tracing/events/ustack/enable", "1"));
        EXPECT_FALSE(write_file("/sys/kernel/ustack/triggers", marker_event));
        EXPECT_FALSE(read_file("/sys/kernel/ustack/stats/trace_owed"));
    });
    must(write_file(paranoia, before));
}

TEST(Perfmon, IsEnoughForAnyStack) {
    const Child roots(pause);
    roots.wait_until_in_state('S');
    as_user({CAP_PERFMON}, [&] {
        Watch watch({.flags = USTACK_SETUP_KERNEL_FRAMES}, {});
        EXPECT_FALSE(must(watch.session.snapshot(roots.pid())).frames.empty());
        EXPECT_EQ(control(watch.session.fd(), USTACK_IOC_ADD_TRIGGER, kernel_events), 0);
    });
}

TEST(Perfmon, IsNotEnoughToHoldATaskOrReadItsMemory) {
    for (const auto &[flag, command] :
         {std::pair{USTACK_SETUP_VERIFY, "verify"}, {USTACK_SETUP_SYSCALLS, "trace"}}) {
        const Watch roots({.flags = flag, .ring_size = ring_size}, {});
        as_user({CAP_PERFMON}, [&] {
            EXPECT_EQ(set_up(flag), EPERM);
            expect_no_access(roots.session.fd());
            EXPECT_THAT(run_ustack({command, "--", "true"}).err, HasSubstr("CAP_SYS_PTRACE"));
        });
        as_user({CAP_PERFMON, CAP_SYS_PTRACE}, [&] { EXPECT_EQ(set_up(flag), 0); });
    }
}

TEST(Perfmon, CannotTraceSystemCallsThroughAPlainSession) {
    const Child roots(pause);
    as_user({CAP_PERFMON}, [&] {
        const Watch watch({}, {});
        EXPECT_EQ(control(watch.session.fd(), USTACK_IOC_TRACE, ustack_trace{.pid = roots.pid()}),
                  EPERM);
    });
}

TEST(Perfmon, LosesSightOfAProgramThatGainsPrivileges) {
    const TemporaryFolder folder;
    const std::string program = folder / "test";
    const std::string secret = folder / "secret";
    std::filesystem::copy_file("/usr/bin/test", program);
    ASSERT_EQ(chmod(folder.path().c_str(), 0755), 0);
    must(open_file(secret, O_CREAT, 0600));

    for (const bool setuid : {false, true}) {
        ASSERT_EQ(chmod(program.c_str(), setuid ? 04755 : 0755), 0);
        as_user({CAP_PERFMON}, [&] {
            Watch watch({}, {});
            follow_programs(watch.session, "page-faults:u");
            // Tracing takes no privilege away, as ptrace would.
            EXPECT_EQ(run({program, "-r", secret}).status == 0, setuid);
            watch.read();
            EXPECT_EQ(watch.stacks.empty(), setuid);
        });
    }
}

// Nothing undoes lockdown, so `make stress` gives this test a guest of its own.
class Lockdown : public testing::TestWithParam<const char *> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Lockdown);
INSTANTIATE_TEST_SUITE_P(Mode, Lockdown,
                         testing::ValuesIn(std::vector<const char *>(
                             std::getenv("LOCKDOWN") != nullptr, std::getenv("LOCKDOWN"))));

// The words of the PMU's next sample of the kernel, after dropping those that it has already.
std::vector<std::uint64_t> next_kernel_sample(PerfBuffer &buffer) {
    std::vector<std::uint64_t> words;
    buffer.read(PERF_RECORD_SAMPLE);
    spin_until([&] {
        for (const PerfRecord &sample : buffer.read(PERF_RECORD_SAMPLE)) {
            if ((sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
                words = sample.words;
        }
        return !words.empty();
    });
    return words;
}

// How many kernel frames the session's next event in the kernel has.
std::size_t next_kernel_depth(Watch &watch) {
    const auto in_kernel = [](const client::Event &event) {
        return !(event.flags & USTACK_EVENT_USER_MODE);
    };
    watch.read();
    watch.events.clear();
    spin_until([&] { return watch.read(), std::ranges::any_of(watch.events, in_kernel); });
    const auto event = std::ranges::find_if(watch.events, in_kernel);
    return watch.events.at(event - watch.events.begin()).kernel_frames.size();
}

// A sample is the PC, the chain's length, the chain, and the registers behind their ABI.
void expect_user_frames_only(const std::vector<std::uint64_t> &sample, bool has_registers) {
    ASSERT_GT(sample.size(), 4U);
    EXPECT_EQ(sample[0], 0U);
    EXPECT_EQ(sample[2], PERF_CONTEXT_USER);
    EXPECT_THAT(std::span(sample).subspan(2 + sample[1]),
                testing::ElementsAreArray(
                    std::vector<std::uint64_t>(has_registers, PERF_SAMPLE_REGS_ABI_NONE)));
}

TEST_P(Lockdown, HidesTheKernelEvenFromRootAndLeavesUserStacks) {
    perf_event_attr attributes = sampling_attributes();
    attributes.sample_period *= 10;
    attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
    attributes.sample_regs_intr = 1;
    PerfBuffer earlier_event(attributes);
    EXPECT_THAT(next_kernel_sample(earlier_event), testing::Contains(PERF_CONTEXT_KERNEL));
    Watch earlier_session({.flags = USTACK_SETUP_KERNEL_FRAMES}, {});
    must(earlier_session.session.add(must(client::parse_trigger("cpu-clock")).at_frequency(99)));
    EXPECT_GT(next_kernel_depth(earlier_session), 0U);

    must(write_file("/sys/kernel/security/lockdown", GetParam()));
    EXPECT_EQ(set_up(USTACK_SETUP_KERNEL_FRAMES), EPERM);
    EXPECT_EQ(next_kernel_depth(earlier_session), 0U);
    EXPECT_EQ(
        control(earlier_session.session.fd(), USTACK_IOC_KERNEL_SYMBOL, ustack_kernel_symbol{}),
        EPERM);
    expect_user_frames_only(next_kernel_sample(earlier_event), true);
    PerfBuffer later_event(sampling_attributes());
    expect_user_frames_only(next_kernel_sample(later_event), false);

    Watch watch({}, {});
    EXPECT_EQ(control(watch.session.fd(), USTACK_IOC_KERNEL_SYMBOL, ustack_kernel_symbol{}), EPERM);
    EXPECT_EQ(must(watch.session.snapshot(gettid())).end, End::complete);
    const Outcome recorded = run_ustack({"record", "-o", "/tmp/locked.data", "--", "true"});
    EXPECT_EQ(recorded.status, 0) << recorded;
    EXPECT_THAT(recorded.err, testing::HasSubstr("user frames only"));
}

} // namespace
} // namespace ustack::test
