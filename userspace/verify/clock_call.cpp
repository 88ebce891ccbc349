// SPDX-License-Identifier: GPL-2.0-only
// The call returns to an address that faults. Unlike a breakpoint, no other thread can meet that.
#include "verify/clock_call.hpp"

#include "verify/tracee.hpp"

#include <csignal>

namespace ustack::verify {
namespace {

constexpr std::uint64_t nowhere = 8;

} // namespace

ClockCall::ClockCall(int tid) : tid_(tid), return_(return_position(tid)) {
    iovec into{registers_.data(), registers_.size()};
    ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &into);
    registers_size_ = into.iov_len;
}

void ClockCall::rewind() {
    iovec from{registers_.data(), registers_size_};
    ptrace(PTRACE_SETREGSET, tid_, NT_PRSTATUS, &from);
}

void ClockCall::run() {
    // Other signals can wait, and a fault that is blocked would lose its handler.
    std::uint64_t all_but_faults = ~(1ULL << (SIGSEGV - 1));
    ptrace(PTRACE_GETSIGMASK, tid_, sizeof blocked_signals_, &blocked_signals_);
    ptrace(PTRACE_SETSIGMASK, tid_, sizeof all_but_faults, &all_but_faults);
    rewind();
    set_return_address(tid_, nowhere);
    ptrace(PTRACE_CONT, tid_, nullptr, nullptr);
}

bool ClockCall::finish() {
    ptrace(PTRACE_SETSIGMASK, tid_, sizeof blocked_signals_, &blocked_signals_);
    siginfo_t signal{};
    ptrace(PTRACE_GETSIGINFO, tid_, nullptr, &signal);
    if (signal.si_signo == SIGSEGV && position_of(tid_) == Position{nowhere, return_.sp}) {
        set_pc(tid_, return_.pc);
        return true;
    }
    rewind();
    set_return_address(tid_, return_.pc);
    return false;
}

} // namespace ustack::verify
