// SPDX-License-Identifier: GPL-2.0-only
// The module is starved and unloaded, while programs run whose stacks are checked.
#include "stress.hpp"

#include <csignal>
#include <unistd.h>

namespace ustack::test {
namespace {

using Module = Stress;

// Tasks that go back to sleep, each in its own way, with a request pending.
class Sleepers {
public:
    Sleepers() {
        std::filesystem::create_directory(group_);
        must(write_file(group_ + "/cgroup.procs", std::to_string(frozen_.pid())));
    }
    Sleepers(const Sleepers &) = delete;
    Sleepers &operator=(const Sleepers &) = delete;
    ~Sleepers() {
        kill(frozen_.pid(), SIGKILL);
        frozen_.wait();
        rmdir(group_.c_str());
    }

    void stir() const {
        kill(stopped_.pid(), SIGCONT);
        kill(sleeping_.pid(), SIGSTOP);
        sleeping_.wait_until_in_state('T');
        kill(sleeping_.pid(), SIGCONT);
        must(write_file(group_ + "/cgroup.freeze", "0"));
        must(write_file(group_ + "/cgroup.freeze", "1"));
        sleeping_.wait_until_in_state('S');
    }

private:
    std::string group_ = "/sys/fs/cgroup/stress";
    Child sleeping_{pause};
    Child frozen_{pause};
    Child stopped_{[] {
        while (raise(SIGSTOP) == 0) {
        }
        return 1;
    }};
};

TEST_F(Module, UnloadsAndLoadsUnderLoad) {
    const Sleepers sleepers;
    const Load load(
        {command_for({"departures", 0}), command_for({"one_file", 0, Relay::build(256)})});
    for (unsigned cycle = 0; cycle < sized(2, 200) && !HasFailure(); cycle++) {
        {
            Observer observer({"context-switches", "cpu-clock"}, Observer::Scope::system,
                              {.ring_size = 1U << 18});
            sleepers.stir();
            observer.await_proof();
            observer.finish();
        }
        expect_settled_accounts();
        EXPECT_GT(counters().cancelled, 0U);
        // Unlike a session, these triggers do not hold the module, and fire while it goes.
        if (cycle % 2 == 0)
            shell("echo 1 >/sys/kernel/tracing/events/ustack/enable;"
                  "echo sched:sched_switch >/sys/kernel/ustack/triggers");
        reload_module();
    }
}

TEST_F(Module, RefusesAndCountsRequestsPastItsSlots) {
    constexpr unsigned slots = 32;
    constexpr unsigned threads = 100;
    reload_module(text("request_slots={}", slots));
    const Tally tally = trace(command_for({"thread_crowd", 1, std::to_string(threads)}),
                              {"syscalls:sys_enter_futex"});
    EXPECT_GT(tally.proved, 0U);
    EXPECT_GE(tally.status.refused, threads - slots - 1);
    EXPECT_EQ(counters().refused_busy + counters().refused_loop, tally.status.refused);
    reload_module();
}

TEST_F(Module, KeepsWithinATinyTableBudget) {
    const std::uint64_t budget = 6000 + random_below(10000);
    reload_module(text("table_budget={} wait_ms=120000", budget));
    for (const char *name : {"libraries", "rewrites"}) {
        EXPECT_EQ(trace({name}).unavailable, 0U);
        EXPECT_LE(counters().table_bytes, budget);
    }
    EXPECT_GT(counters().direct_lookups, 0U);
    reload_module();
}

TEST_F(Module, FollowsProcessorsThatComeAndGo) {
    const long processors = sysconf(_SC_NPROCESSORS_ONLN);
    ASSERT_GT(processors, 1);
    Observer everything({"context-switches"}, Observer::Scope::system);
    trace({"chains", 4}, [&](Observer &) {
        const std::string file =
            text("/sys/devices/system/cpu/cpu{}/online", 1 + random_below(processors - 1));
        for (const char *state : {"0", "1"}) {
            EXPECT_TRUE(write_file(file, state));
            nap_below(20000);
        }
    });
    everything.finish();
}

TEST_F(Module, PausesAndClosesSessionsDuringAForkStorm) {
    const Load storm({command_for({"forks", 0})});
    std::uint64_t events = 0;
    for (unsigned i = 0; i < scaled(4) || events == 0; i++) {
        Watch watch({}, {});
        for (const std::string &spelling : some_triggers()) {
            client::Trigger trigger = must(client::parse_trigger(spelling));
            trigger.tid = storm.pid(0);
            trigger.flags |= USTACK_TRIGGER_INHERIT;
            must(watch.session.add(trigger));
        }
        for (unsigned toggles = random_below(4); toggles > 0; toggles--) {
            nap_below(20000);
            must(toggles % 2 ? watch.session.enable() : watch.session.disable());
        }
        nap_below(20000);
        events += must(watch.session.status()).events;
    }
}

// Thread ids count up, so the newest few are those that are starting, execing and exiting.
int recent_thread(std::uint64_t age) {
    const std::string line = must(read_file("/proc/loadavg"));
    return std::stoi(line.substr(line.rfind(' '))) - static_cast<int>(age);
}

TEST_F(Module, SnapshotsThreadsThatWakeExecAndExit) {
    const Load load({command_for({"departures", 0}), command_for({"sleeps", 0})});
    Watch watch({}, {});
    Tally tally;
    for (unsigned i = 0; i < scaled(150) || !tally.ends.contains(End::complete); i++) {
        const ustack_snapshot request{.tid = recent_thread(random_below(6)),
                                      .timeout_ms = 20,
                                      .flags = random_below(4) ? 0 : USTACK_SNAPSHOT_ON_RESUME};
        EXPECT_THAT(control(watch.session.fd(), USTACK_IOC_SNAPSHOT, request),
                    testing::AnyOf(0, ESRCH, ETIMEDOUT, EINVAL));
        must(watch.session.read({.stack = [&](const client::Stack &stack) { tally.add(stack); }}));
    }
}

// The parameter is the file that makes the nth allocation of a thread fail.
class Starved : public Stress, public testing::WithParamInterface<std::string> {
protected:
    Starved() {
        shell("cd /sys/kernel/debug; for kind in failslab fail_page_alloc; do"
              " echo 0 >$kind/verbose; echo N >$kind/ignore-gfp-wait; done;"
              " echo 0 >fail_page_alloc/min-order");
    }

    // Runs `action` with its first allocation failing, then its second, until it needs no more.
    static unsigned fail_each_allocation(const std::function<void()> &action) {
        const Fd control = must(open_file(GetParam(), O_RDWR));
        for (unsigned nth = 1;; nth++) {
            std::array<char, 16> left{};
            must(write_all(control.get(), std::to_string(nth), GetParam()));
            action();
            EXPECT_GT(pread(control.get(), left.data(), left.size(), 0), 0);
            must(write_all(control.get(), "0", GetParam()));
            if (left[0] != '0')
                return nth - 1;
        }
    }
};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Starved);
INSTANTIATE_TEST_SUITE_P(Kernel, Starved,
                         testing::ValuesIn(if_exists("/sys/kernel/debug/failslab",
                                                     "/proc/thread-self/fail-nth")));

TEST_P(Starved, WalksSayThatTablesAreUnavailable) {
    const Tally tally = trace(command_for({"failed_allocations"}), {});
    EXPECT_GT(tally.unavailable, 0U);
    EXPECT_GE(tally.proved, 12 * scaled(1));
}

TEST_P(Starved, IoctlsFailCleanly) {
    const client::Trigger event = must(client::parse_trigger("context-switches"));
    const unsigned failures = fail_each_allocation([&] {
        const Fd device(open(USTACK_DEVICE, O_RDWR | O_CLOEXEC));
        const auto ask = [&](unsigned long request, auto argument) {
            const int code = device ? control(device.get(), request, argument) : ENOMEM;
            EXPECT_THAT(code, testing::AnyOf(0, ENOMEM));
            return code == 0;
        };
        (void)(ask(USTACK_IOC_SETUP, ustack_setup{.flags = USTACK_SETUP_KERNEL_FRAMES,
                                                  .ring_size = USTACK_MIN_RING_SIZE}) &&
               ask(USTACK_IOC_SNAPSHOT, ustack_snapshot{}) &&
               ask(USTACK_IOC_SNAPSHOT, ustack_snapshot{.flags = USTACK_SNAPSHOT_ON_RESUME}) &&
               ask(USTACK_IOC_KERNEL_SYMBOL, ustack_kernel_symbol{}) &&
               ask(USTACK_IOC_ADD_TRIGGER,
                   ustack_trigger{
                       .type = event.type, .config = event.config, .period = 1, .cpu = -1}));
    });
    EXPECT_GT(failures, 20U);
}

} // namespace
} // namespace ustack::test
