// SPDX-License-Identifier: GPL-2.0-only
// Sampling without the module: the command runs under ptrace, and each sample stops its thread.
//
// An event in user mode sends SIGSTOP, which cannot be blocked and which the tracer discards. A
// signal sent during a system call would interrupt it. So the events that occur in the kernel send
// none, and their counts are read whenever a system call returns.
#include "base/ranges.hpp"
#include "process/self.hpp"
#include "unwinders/kernel.hpp"
#include "verify/breakpoints.hpp"
#include "verify/checker.hpp"
#include "verify/tracee.hpp"
#include "verify/tracer.hpp"

#include <sys/wait.h>
#include <unistd.h>

namespace ustack::verify {
namespace {

bool occurs_in_kernel(const perf_event_attr &event) {
    return event.type == PERF_TYPE_TRACEPOINT ||
           (event.type == PERF_TYPE_SOFTWARE && (event.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 event.config == PERF_COUNT_SW_CGROUP_SWITCHES ||
                                                 event.config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

Result<std::vector<perf_event_attr>> events_of(const client::Trigger &trigger) {
    perf_event_attr event{.type = trigger.type, .config = trigger.config};
    if (trigger.pmu != 0 && trigger.type == PERF_TYPE_RAW)
        event.type = trigger.pmu;
    else
        event.config |= std::uint64_t{trigger.pmu} << PERF_PMU_TYPE_SHIFT;
    event.sample_period = trigger.period;
    event.freq = (trigger.flags & USTACK_TRIGGER_FREQUENCY) != 0;
    event.exclude_user = (trigger.flags & USTACK_TRIGGER_EXCLUDE_USER) != 0;
    event.exclude_kernel =
        (trigger.flags & USTACK_TRIGGER_EXCLUDE_KERNEL) || !occurs_in_kernel(event);
    if (event.exclude_user && event.exclude_kernel)
        return fail("event '{}': only --unwinder ustack can sample it in the kernel", trigger.name);
    if (event.freq && occurs_in_kernel(event))
        return fail("event '{}': only --unwinder ustack can sample it at a frequency; use -c",
                    trigger.name);
    if (event.type != PERF_TYPE_SOFTWARE || event.config != PERF_COUNT_SW_PAGE_FAULTS)
        return std::vector{event};

    // This event comes at a fault's start, where a signal can make the fault start over for ever.
    // These two come at its end.
    std::vector faults{event, event};
    faults[0].config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
    faults[1].config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
    return faults;
}

struct OpenEvent {
    Fd fd;
    // 0 if it sends a signal.
    std::uint64_t period = 0;
    std::uint64_t samples_seen = 0;

    bool has_new_sample() {
        std::uint64_t count = 0;
        return period != 0 && read(fd.get(), &count, sizeof count) == sizeof count &&
               std::exchange(samples_seen, count / period) != count / period;
    }
};

class TracedSampler final : public Tracer {
public:
    TracedSampler(Checker &checker, std::vector<perf_event_attr> events)
        : checker_(checker), events_(std::move(events)) {}

    Result<int> run(client::Command &command) {
        return trace(command, checker_.options.command.front());
    }

private:
    void handle_exit(int tid) override {
        threads_.erase(tid);
        checker_.unwinder->forget(tid);
    }

    [[nodiscard]] bool has_threads() const override { return !threads_.empty(); }

    Result<> handle_stop(int tid, int signal, int event) override {
        if (event == PTRACE_EVENT_EXEC) {
            // The thread may have a new id, and a set-user-ID program has lost its events.
            handle_exit(event_message(tid));
            handle_exit(tid);
            has_executed_ = true;
        }
        if (has_executed_ && !threads_[tid])
            threads_[tid] = USTACK_TRY(open_events(tid));

        if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
            event == PTRACE_EVENT_CLONE) {
            // The run must not end between the parent's exit and the child's first stop.
            if (const int child = event_message(tid); is_unreaped(child))
                threads_.try_emplace(child);
        } else if (signal == system_call_stop) {
            if (is_leaving_system_call(tid) && has_new_sample(tid) && unwinders::stop_again(tid))
                check(tid);
        } else if (event == 0 && signal == SIGSTOP && signal_info(tid).si_code == POLL_IN) {
            check(tid);
        } else if (event == 0) {
            return resume(tid, untraced_signal(tid, signal));
        }
        return resume(tid, 0);
    }

    static bool is_unreaped(int tid) {
        siginfo_t report{};
        return waitid(P_PID, tid, &report, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
    }

    static bool is_leaving_system_call(int tid) {
        __ptrace_syscall_info call{};
        ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
        return call.op == PTRACE_SYSCALL_INFO_EXIT;
    }

    bool has_new_sample(int tid) {
        std::optional<std::vector<OpenEvent>> &events = threads_[tid];
        return events && std::ranges::count_if(*events, &OpenEvent::has_new_sample) > 0;
    }

    Result<std::vector<OpenEvent>> open_events(int tid) {
        std::vector<OpenEvent> opened;
        for (const perf_event_attr &event : events_) {
            Result<Fd> fd = checker_.unwinder->open_trigger(event, tid);
            if (!fd && fd.error().code == ESRCH)
                break;
            opened.emplace_back(USTACK_TRY(std::move(fd)),
                                occurs_in_kernel(event) ? event.sample_period : 0);
            if (occurs_in_kernel(event))
                continue;
            const int descriptor = opened.back().fd.get();
            const f_owner_ex owner{F_OWNER_TID, tid};
            if (fcntl(descriptor, F_SETOWN_EX, &owner) != 0 ||
                fcntl(descriptor, F_SETSIG, SIGSTOP) != 0 ||
                fcntl(descriptor, F_SETFL, O_ASYNC) != 0)
                return fail_errno("cannot have samples stop thread {}", tid);
        }
        return opened;
    }

    [[nodiscard]] Result<> resume(int tid, int signal) const {
        // Job control has stopped it, perhaps while it was being checked.
        const siginfo_t stop = signal_info(tid);
        const bool is_group_stop =
            stop.si_code >> 8 == PTRACE_EVENT_STOP && stop.si_signo != SIGTRAP;
        const auto running =
            std::ranges::any_of(events_, occurs_in_kernel) ? PTRACE_SYSCALL : PTRACE_CONT;
        if (ptrace(is_group_stop ? PTRACE_LISTEN : running, tid, nullptr, signal) != 0 &&
            errno != ESRCH)
            return fail_errno("cannot resume thread {}", tid);
        return {};
    }

    void check(int tid) {
        const std::optional<Start> start = read_start(tid);
        const auto space = oracle::open_address_space(tid, checker_.images);
        if (!start || !space || checker_.summary.failure)
            return;
        const unwinders::Answer answer = checker_.ask_unwinder(*start);
        if (checker_.summary.failure) {
            stop_sampling();
            return;
        }
        if (answer.state != unwinders::Answer::State::taken) {
            checker_.report_missed(tid);
            return;
        }
        const client::Stack stack = checker_.locate_frames(tid, answer.addresses, **space);
        const oracle::Stack oracle = checker_.ask_oracle(stack, *start, **space);
        Finding finding{
            .kernel = stack, .reference = oracle, .verdict = checker_.judge(stack, oracle)};
        checker_.assess(finding, **space);
        std::optional<replay::SavedWalk> evidence =
            checker_.gather_evidence(finding, *start, **space);
        if (!position_of(tid))
            finding.verdict = {Outcome::unchecked, 0, "the thread was killed meanwhile"};
        checker_.report(finding, std::move(evidence));
    }

    void stop_sampling() {
        events_.clear();
        for (auto &[tid, events] : threads_) {
            events.reset();
            checker_.unwinder->forget(tid);
        }
    }

    Checker &checker_;
    std::vector<perf_event_attr> events_;
    bool has_executed_ = false;
    // A thread's events are opened at its first stop.
    std::unordered_map<int, std::optional<std::vector<OpenEvent>>> threads_;
};

} // namespace

Result<int> check_traced_samples(Checker &checker, client::Command &command) {
    std::vector<perf_event_attr> events;
    for (const client::Trigger &trigger : USTACK_TRY(triggers_of(checker.options)))
        append_range(events, USTACK_TRY(events_of(trigger)));
    // What cannot be sampled is refused before the command starts.
    for (const perf_event_attr &event : events)
        USTACK_TRY(unwinders::open_event(event, command.pid()));
    process::raise_descriptor_limit();
    return TracedSampler(checker, std::move(events)).run(command);
}

} // namespace ustack::verify
