// SPDX-License-Identifier: GPL-2.0-only
// Single-steps a command, its threads and its children, and keeps a shadow stack for each.
#include "process/signal_relay.hpp"
#include "verify/clock_call.hpp"
#include "verify/step_check.hpp"
#include "verify/tracee.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <unordered_set>

namespace ustack::verify {
namespace {

// No system call instruction is longer.
constexpr std::uint64_t system_call_size = 4;

bool is_near(std::uint64_t one, std::uint64_t other) {
    return one - other + system_call_size <= 2 * system_call_size;
}

bool has_handler(int tid, int signal) {
    constexpr std::string_view label = "\nSigCgt:\t";
    const std::string status = read_file(text("/proc/{}/status", tid)).value_or("");
    const std::size_t at = status.find(label);
    std::uint64_t caught = 0;
    if (at != std::string::npos)
        std::from_chars(status.data() + at + label.size(), status.data() + status.size(), caught,
                        16);
    return caught >> (signal - 1) & 1;
}

int event_message(int tid) {
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &message);
    return static_cast<int>(message);
}

// As waitpid() for any task, but 0 once the user has asked to stop.
int wait_for_orphans(int &status) {
    constexpr timespec recheck{.tv_nsec = 100'000'000};
    sigset_t child{};
    sigset_t before{};
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    int tid = 0;
    while (!process::SignalRelay::asked_to_stop() &&
           (tid = waitpid(-1, &status, __WALL | WNOHANG)) == 0)
        sigtimedwait(&child, nullptr, &recheck);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    return tid;
}

struct Task {
    ShadowStack shadow;
    // Where it last stopped, and what it went on to run.
    Position position;
    Instruction running = Instruction::system_call;
    bool is_entering_handler = false;
    Motion motion = Motion::stepping;
    // The call that it is in, and the size of the shadow stack at its start.
    std::optional<ClockCall> clock_call;
    std::size_t clock_call_depth = 0;
    // It has yet to make its first stop.
    bool is_newborn = false;
};

class Stepper {
public:
    explicit Stepper(Checker &checker) : checker_(checker) {}

    Result<int> run(client::Command &command) {
        constexpr long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                                 PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL;
        if (ptrace(PTRACE_SEIZE, command.pid(), nullptr, options) != 0)
            return fail_errno("cannot trace {}", checker_.options.command.front());
        USTACK_TRY(command.start());

        std::optional<int> command_status;
        while (!command_status || !tasks_.empty()) {
            int status = 0;
            const int tid = command_status ? wait_for_orphans(status)
                                           : TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL));
            if (tid == 0)
                break;
            if (tid < 0)
                return fail_errno("cannot wait for {}", checker_.options.command.front());
            if (WIFSTOPPED(status)) {
                USTACK_TRY(handle_stop(tid, WSTOPSIG(status), status >> 16));
                continue;
            }
            tasks_.erase(tid);
            spaces_.erase(tid);
            if (tid == command.pid())
                command_status = status;
        }
        return command.outcome(*command_status);
    }

private:
    Result<> handle_stop(int tid, int signal, int event) {
        if (event == PTRACE_EVENT_EXEC) {
            tasks_.erase(event_message(tid));
            tasks_[tid] = {};
            spaces_.clear();
            return resume(tid);
        }
        const auto found = tasks_.find(tid);
        if (found == tasks_.end()) {
            // A child that has stopped before its parent has told of it, or else the command
            // before its execve.
            if (event == PTRACE_EVENT_STOP && !tasks_.empty())
                early_children_.insert(tid);
            else
                ptrace(PTRACE_CONT, tid, nullptr, event == 0 ? signal : 0);
            return {};
        }

        Task &task = found->second;
        const Motion motion = std::exchange(task.motion, Motion::stepping);
        if (motion == Motion::running_to_breakpoints)
            clear_breakpoints(tid);
        if (motion == Motion::running_clock_call && finish_clock_call(tid, task))
            return advance(tid, task);
        if (task.is_newborn)
            return start_child(tid, task);
        if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
            ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);
            return {};
        }
        if (event == PTRACE_EVENT_STOP)
            return resume(tid);
        if (event != 0)
            return adopt_child(tid, task);
        if (signal == SIGTRAP && is_our_trap(tid, task))
            return advance(tid, task);

        task.is_entering_handler = has_handler(tid, signal);
        return resume(tid, signal);
    }

    static Result<> resume(int tid, int signal = 0) {
        if (ptrace(PTRACE_SINGLESTEP, tid, nullptr, signal) != 0 && errno != ESRCH)
            return fail_errno("cannot single-step thread {}", tid);
        return {};
    }

    // As opposed to one that the program raised, or that another sent.
    static bool is_our_trap(int tid, const Task &task) {
        siginfo_t info{};
        ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info);
        if (info.si_code == TRAP_BRKPT)
            return task.running == Instruction::system_call;
        return info.si_code != SI_KERNEL && (info.si_code > 0 || info.si_pid == 0);
    }

    Result<> adopt_child(int parent_tid, const Task &parent) {
        const int tid = event_message(parent_tid);
        Task &child = tasks_[tid] = parent;
        child.is_newborn = true;
        if (early_children_.erase(tid) > 0)
            USTACK_TRY(start_child(tid, child));
        return resume(parent_tid);
    }

    Result<> start_child(int tid, Task &child) {
        child.is_newborn = false;
        // On a stack of its own it has no callers.
        if (position_of(tid).value_or(Position{}).sp != child.position.sp)
            child.shadow = {};
        return advance(tid, child);
    }

    // The task has run one instruction, or has entered a signal handler.
    Result<> advance(int tid, Task &task) {
        do {
            task.motion = Motion::stepping;
            USTACK_TRY(check_and_step(tid, task));
        } while (task.motion == Motion::done);
        return {};
    }

    Result<> check_and_step(int tid, Task &task) {
        const std::optional<Position> now = position_of(tid);
        if (!now)
            return {};
        // Only a system call changes mappings.
        if (task.running == Instruction::system_call)
            spaces_.clear();
        std::unique_ptr<oracle::AddressSpace> &space = spaces_[tid];
        if (!space) {
            auto opened = oracle::open_address_space(tid, checker_.images);
            if (!opened)
                return position_of(tid) ? std::unexpected(opened.error()) : Result<>();
            space = std::move(*opened);
        }

        if (std::exchange(task.is_entering_handler, false))
            enter_handler(tid, task, *space);
        else if (task.running == Instruction::call)
            task.shadow.call(return_position(tid));
        else if (task.running == Instruction::other)
            follow_branch(task, *now);
        else if (!is_near(now->pc, task.position.pc) || now->sp != task.position.sp)
            task.shadow.return_from_signal();

        USTACK_TRY(check_stopped(checker_, tid, now->pc, task.shadow, *space));
        task.position = *now;
        task.running = instruction_at(tid, now->pc);
        watch_clock_call(tid, task, locate(*space, now->pc, true));
        if (task.clock_call && task.clock_call->is_stuck()) {
            task.clock_call->run();
            task.motion = Motion::running_clock_call;
        } else {
            task.motion = step_over(tid, now->pc);
        }
        return {};
    }

    static void watch_clock_call(int tid, Task &task, const oracle::Frame &frame) {
        const auto &callers = task.shadow.entries();
        if (!frame.mapping || frame.mapping->path != "[vdso]") {
            task.clock_call.reset();
        } else if (!task.clock_call && !callers.empty() && frame.function().contains("time") &&
                   callers.back().resume == return_position(tid)) {
            task.clock_call.emplace(tid);
            task.clock_call_depth = callers.size();
        }
    }

    static bool finish_clock_call(int tid, Task &task) {
        const bool returned = task.clock_call && task.clock_call->finish();
        task.clock_call.reset();
        task.shadow.keep_outermost(task.clock_call_depth);
        task.running = Instruction::other;
        if (!returned)
            task.position = position_of(tid).value_or(Position{});
        return returned;
    }

    static void follow_branch(Task &task, Position now) {
        // An epilogue that is passing its caller's stack pointer has not left yet.
        constexpr std::uint64_t longest_instruction = 15;
        const auto &entries = task.shadow.entries();
        const bool returned =
            !entries.empty() && entries.back().resume == now && !entries.back().interrupted;
        if (returned || now.pc - task.position.pc > longest_instruction)
            task.shadow.branch(now);
    }

    static void enter_handler(int tid, Task &task, oracle::AddressSpace &space) {
        const Position trampoline = return_position(tid);
        // Whether a system call will be restarted, and so where it resumes, is the kernel's choice.
        Position interrupted = task.position;
        space.forget_memory();
        if (const auto *kind = find_trampoline(space, locate(space, trampoline.pc, false))) {
            const auto saved = kind->restore(space, trampoline.sp);
            if (saved && is_near(saved->pc, interrupted.pc))
                interrupted.pc = saved->pc;
        }
        task.shadow.enter_handler(interrupted, trampoline);
    }

    Checker &checker_;
    std::unordered_map<int, Task> tasks_;
    std::unordered_map<int, std::unique_ptr<oracle::AddressSpace>> spaces_;
    std::unordered_set<int> early_children_;
};

} // namespace

Result<int> check_steps(Checker &checker, client::Command &command) {
    return Stepper(checker).run(command);
}

} // namespace ustack::verify
