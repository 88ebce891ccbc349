// SPDX-License-Identifier: GPL-2.0-only
// Seeds, sizes, the watchdog, and running workloads.
#include "stress.hpp"

#include <csignal>
#include <sys/syscall.h>
#include <unistd.h>

namespace ustack::test {
namespace {

// Far above any one test's time, even on an overloaded host.
constexpr unsigned stall_seconds = 1200;
constexpr unsigned full_size_stall_seconds = 3600;
constexpr unsigned long_form_factor = 4;

std::string setting(const char *name, const char *otherwise) {
    const char *value = std::getenv(name);
    return value ? value : otherwise;
}

// A test draws the same numbers whichever others run.
std::uint64_t seed_of_test() {
    return std::stoull(setting("STRESS_SEED", "1")) +
           std::hash<std::string>()(testing::UnitTest::GetInstance()->current_test_info()->name());
}

void report_stall(int) {
    execl("/bin/sh", "sh", "-c",
          "echo 'This test has stalled.'; ps -e -L -o tid,stat,wchan:30,args | tail -n 80;"
          "echo w >/proc/sysrq-trigger; dmesg | tail -n 300; exit 1",
          nullptr);
}

} // namespace

bool is_short_size() {
    return setting("STRESS_SIZE", "short") == "short";
}

bool is_full_size() {
    return setting("STRESS_SIZE", "short") == "full";
}

Stress::Stress() : random(seed_of_test()) {
    shared_claims();
    (void)signal(SIGALRM, report_stall);
    alarm(is_full_size() ? full_size_stall_seconds : stall_seconds);
}

Stress::~Stress() {
    expect_settled_accounts();
    alarm(0);
}

unsigned Stress::scaled(unsigned in_short_form) {
    return is_short_size() ? in_short_form : in_short_form * long_form_factor;
}

unsigned Stress::sized(unsigned in_short_form, unsigned in_full) {
    return is_full_size() ? in_full : scaled(in_short_form);
}

void Stress::expect_settled_accounts() {
    ASSERT_TRUE(eventually([] { return counters().consumers == 0; }));
    const ustack_status status = counters();
    EXPECT_EQ(status.owed, status.delivered + status.cancelled);
    EXPECT_GE(status.requests, status.owed);
    EXPECT_GE(status.owed, status.cookies);
}

void Stress::reload_module(const std::string &parameters) {
    // A child between its fork and its exec may still hold the device.
    ASSERT_TRUE(eventually([] { return syscall(SYS_delete_module, "ustack", O_NONBLOCK) == 0; }));
    const Fd module = must(open_file(staged("modules/ustack.ko")));
    ASSERT_EQ(syscall(SYS_finit_module, module.get(), parameters.c_str(), 0), 0) << errno;
}

void Stress::nap_below(unsigned microseconds) {
    usleep(random_below(microseconds));
}

std::vector<std::string> Stress::some_triggers() {
    constexpr std::array common_events{"context-switches",
                                       "page-faults",
                                       "kmem:kmalloc",
                                       "kmem:mm_page_alloc",
                                       "raw_syscalls:sys_enter",
                                       "raw_syscalls:sys_exit",
                                       "sched:sched_waking",
                                       "sched:sched_switch",
                                       "sched:sched_process_exit",
                                       "sched:sched_process_exec",
                                       "signal:signal_deliver",
                                       "timer:hrtimer_expire_entry"};
    std::vector<std::string> chosen{"cpu-clock"};
    std::vector<std::string> events(common_events.begin(), common_events.end());
    std::ranges::copy(if_exists("/sys/kernel/tracing/events/sched/sched_prepare_exec",
                                "sched:sched_prepare_exec"),
                      std::back_inserter(events));
    std::ranges::sample(events, std::back_inserter(chosen), 2, random);
    return chosen;
}

std::vector<std::string> Stress::command_for(const Workload &workload) {
    std::vector<std::string> command{staged("programs/stress/workload"), workload.name,
                                     std::to_string(random()), "1"};
    if (workload.argument.empty() || workload.rounds != 1)
        command.back() = std::to_string(scaled(workload.rounds));
    if (!workload.argument.empty())
        command.push_back(workload.argument);
    return command;
}

Tally Stress::trace(const std::vector<std::string> &command,
                    const std::vector<std::string> &triggers,
                    const std::function<void(Observer &)> &disturb) {
    SCOPED_TRACE(testing::PrintToString(command) + " at " + testing::PrintToString(triggers));
    const Outcome untraced = run(command);
    Observer observer(triggers);
    std::jthread disturber([&](const std::stop_token &stop) {
        if (!disturb)
            return;
        do
            disturb(observer);
        while (!stop.stop_requested());
    });
    const Outcome traced = run(command);
    disturber = {};

    EXPECT_EQ(untraced.err, "");
    EXPECT_EQ(traced.err, "");
    EXPECT_EQ(traced.out, untraced.out);
    EXPECT_EQ(traced.status, untraced.status);
    EXPECT_LT(traced.status, 128);
    return observer.finish();
}

Tally Stress::trace(const Workload &workload, const std::function<void(Observer &)> &disturb) {
    Tally tally = trace(command_for(workload), some_triggers(), disturb);
    EXPECT_GT(tally.proved, 0U);
    return tally;
}

Load::Load(const std::vector<std::vector<std::string>> &commands) {
    std::atomic_ref(shared_claims().stop) = 0;
    for (const auto &words : commands) {
        commands_.push_back(must(client::Command::prepare(words)));
        must(commands_.back().start());
        must(commands_.back().wait_for_exec());
    }
}

Load::~Load() {
    std::atomic_ref(shared_claims().stop) = 1;
    for (client::Command &command : commands_)
        EXPECT_EQ(command.wait().value_or(-1), 0);
}

Probe::Probe(const std::string &kind, char type, const std::string &name, const std::string &place)
    : file_(must(open_file("/sys/kernel/tracing/" + kind + "_events", O_WRONLY | O_APPEND))),
      name_(name) {
    must(write_all(file_.get(), text("{}:stress/{} {}\n", type, name, place), kind));
}

Probe::~Probe() {
    // perf frees the events of a task that has exited a little later.
    EXPECT_TRUE(eventually(
        [&] { return write_all(file_.get(), "-:stress/" + name_ + "\n", name_).has_value(); }));
}

void shell(const std::string &script) {
    const Outcome outcome = run_shell(script);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome;
}

std::vector<std::string> if_exists(const std::string &path, const std::string &value) {
    return std::vector<std::string>(std::filesystem::exists(path) ? 1 : 0, value);
}

} // namespace ustack::test
