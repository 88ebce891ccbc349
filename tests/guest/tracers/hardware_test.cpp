// SPDX-License-Identifier: GPL-2.0-only
// Triggers and the PMU with hybrid processors, KVM guests, and CPUs that come and go.
#include "client/session.hpp"
#include "tracing.hpp"

#include <set>
#include <sys/ioctl.h>
#include <unistd.h>

namespace ustack::test {
namespace {

using testing::ElementsAre;

constexpr const char *cpu_1_online = "/sys/devices/system/cpu/cpu1/online";

std::uint32_t pmu_type(const std::string &name) {
    return std::stoul(must(read_file("/sys/bus/event_source/devices/" + name + "/type")));
}

std::vector<client::Event> events_of(client::Session &session) {
    std::vector<client::Event> events;
    must(session.read({.event = [&](const client::Event &event) { events.push_back(event); }}));
    return events;
}

class Hardware : public Tracing {
protected:
    static void act(const std::string &parameter) {
        must(write_file("/sys/module/ustack_hardware/parameters/" + parameter, "1"));
    }

    // The types of the PMUs that give a sample when this thread's counters overflow on `cpu`.
    static std::vector<std::uint64_t> pmus_sampling(client::Session &session, int cpu) {
        const Affinity pinned(cpu);
        act("overflow");
        std::vector<std::uint64_t> types;
        for (const client::Event &event : events_of(session)) {
            if (event.period < period / 2) // else it is from a PMU that QEMU emulates
                types.push_back(event.period);
        }
        return types;
    }

    static client::Trigger counter(const std::string &name, int cpu = -1) {
        client::Trigger trigger = must(client::parse_trigger(name)).every(period);
        trigger.tid = cpu < 0 ? 0 : -1;
        trigger.cpu = cpu;
        return trigger;
    }

    static constexpr std::uint64_t period = 1'000'000'000;
#ifdef __s390x__
    const std::vector<std::string> names{"instructions", "L1-dcache-loads"};
#elifdef __aarch64__
    const std::vector<std::string> names{"cycles", "r11"}; // all that QEMU's own PMU has
#else
    const std::vector<std::string> names{"cycles", "L1-dcache-loads", "r11"};
#endif
    const Module module{"ustack_hardware"};
    const std::uint32_t big = pmu_type("test_big");
    const std::uint32_t little = pmu_type("test_little");
};

TEST_F(Hardware, EventsFollowATaskToEachKindOfCore) {
    for (const std::string &name : names) {
        client::Session session = must(client::Session::open());
        must(session.add(counter(name)));
        EXPECT_THAT(pmus_sampling(session, 0), ElementsAre(big)) << name;
        EXPECT_THAT(pmus_sampling(session, 1), ElementsAre(little)) << name;
    }
}

TEST_F(Hardware, EventsOnACpuGoToItsPmuEvenIfItWasOffline) {
    for (const std::string &name : names) {
        client::Session session = must(client::Session::open());
        {
            const Setting offline(cpu_1_online, "0");
            must(session.add(counter(name, 0)));
            must(session.add(counter(name, 1)));
        }
        EXPECT_THAT(pmus_sampling(session, 0), ElementsAre(big)) << name;
        std::vector<std::uint64_t> types;
        spin_until([&] { return !(types = pmus_sampling(session, 1)).empty(); });
        EXPECT_THAT(types, ElementsAre(little)) << name;
    }
}

TEST_F(Hardware, AnEventThatOneKindOfCoreLacksIsRefusedUnlessThePmuIsNamed) {
    client::Session session = must(client::Session::open());
    const Result<> added = session.add(counter("rb16"));
    ASSERT_FALSE(added);
#ifdef __s390x__
    EXPECT_EQ(added.error().code, ETIME);
#else
    EXPECT_THAT(added.error().message, testing::ContainsRegex("the cores of .* cannot sample"));
#endif
    session = must(client::Session::open());
    must(session.add(counter("test_big/instructions/")));
    EXPECT_THAT(pmus_sampling(session, 0), ElementsAre(big));
    EXPECT_THAT(pmus_sampling(session, 1), ElementsAre());
}

TEST_F(Hardware, OnlyACoresPmuCanBeNamed) {
    const client::Session session = must(client::Session::open());
    const auto add = [&](std::uint32_t type, std::uint32_t pmu) {
        const ustack_trigger request{
            .type = type, .config = 1, .period = period, .cpu = -1, .pmu = pmu};
        return ioctl(session.fd(), USTACK_IOC_ADD_TRIGGER, &request) == 0 ? 0 : errno;
    };
    EXPECT_EQ(add(PERF_TYPE_HARDWARE, big), 0);
    EXPECT_EQ(add(PERF_TYPE_SOFTWARE, big), EINVAL);
    for (const std::uint32_t pmu :
         {pmu_type("kprobe"), pmu_type("uprobe"), pmu_type("ustack"), pmu_type("software"), 999U}) {
        EXPECT_EQ(add(PERF_TYPE_HARDWARE, pmu), EINVAL) << pmu;
#ifndef __s390x__
        EXPECT_EQ(add(PERF_TYPE_RAW, pmu), EINVAL) << pmu;
#endif
    }
    EXPECT_FALSE(client::parse_trigger("kprobe/r1/"));
}

#ifdef __s390x__
TEST_F(Hardware, CyclesAreRefusedBecauseTheirSamplesComeLate) {
    const Outcome outcome = run_ustack({"record", "-e", "cycles", "-o", "/dev/null", "--", "true"});
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, testing::HasSubstr("buffers its samples"));
}
#endif

TEST_F(Hardware, EventsInAGuestAreMarked) {
    client::Session session = must(client::Session::open());
    must(session.add(must(client::parse_trigger("cpu-clock"))));
    std::set<std::uint32_t> modes;
    const auto seen = [&](std::uint32_t mode) {
        for (const client::Event &event : events_of(session))
            modes.insert(event.flags & (USTACK_EVENT_GUEST | USTACK_EVENT_USER_MODE));
        return modes.contains(mode);
    };
    spin_until([&] { return seen(USTACK_EVENT_USER_MODE) && seen(0); });
    EXPECT_THAT(modes, ElementsAre(0, USTACK_EVENT_USER_MODE));
    spin_until([&] { return act("run_guest"), seen(USTACK_EVENT_GUEST); });
    EXPECT_THAT(modes, ElementsAre(0, USTACK_EVENT_USER_MODE, USTACK_EVENT_GUEST));
}

TEST_F(Hardware, ThePmuGivesAGuestsSamplesNoHostFrames) {
    for (const bool excluded : {false, true}) {
        perf_event_attr attributes = sampling_attributes();
        attributes.exclude_host = 1;
        attributes.exclude_guest = excluded;
        PerfBuffer buffer(attributes);
        const std::uint64_t before = statistic("perf_in_guest");
        spin_until([&] { return act("run_guest"), statistic("perf_in_guest") > before; });

        const std::uint64_t counted = statistic("perf_in_guest") - before;
        const std::vector<PerfRecord> samples = buffer.read(PERF_RECORD_SAMPLE);
        EXPECT_GT(counted, 0U);
        EXPECT_EQ(samples.size(), excluded ? 0 : counted);
        for (const PerfRecord &sample : samples)
            EXPECT_THAT(sample.words, ElementsAre(testing::_, 0)); // the PC, and an empty chain
    }
}

TEST_F(Hardware, FtraceCountsWhatInterruptsAGuest) {
    trace_at("timer:hrtimer_expire_entry");
    const std::uint64_t before = statistic("trace_in_guest");
    spin_until([&] { return act("run_guest"), statistic("trace_in_guest") > before; });
    EXPECT_GT(statistic("trace_in_guest"), before);
}

// The program runs until it is in the recording, since a worker brings the triggers back.
TEST(Hotplug, RecordSamplesACpuAgainAndOneThatWasOffline) {
    const TemporaryFolder folder;
    const Setting offline(cpu_1_online, "0");
    const std::string script = R"(
        for name in first second; do
            cp "$1" "$0/$name"
            echo 0 > $2; echo 1 > $2
            for try in $(seq 200); do
                taskset -c 1 "$0/$name" 1 1
                ustack report -i "$0/data" --format folded 2> /dev/null | grep -q "^$name" && break
            done
        done)";
    const Outcome outcome =
        run_ustack({"record", "-a", "-e", marker_event, "-o", folder / "data", "--", "sh", "-c",
                    script, folder.path(), caller(), cpu_1_online});
    ASSERT_EQ(outcome.status, 0) << outcome;
    const std::string stacks =
        run_ustack({"report", "-i", folder / "data", "--format", "folded"}).out;
    EXPECT_THAT(split(stacks), testing::Contains(testing::StartsWith("first")));
    EXPECT_THAT(split(stacks), testing::Contains(testing::StartsWith("second")));
}

} // namespace
} // namespace ustack::test
