// SPDX-License-Identifier: GPL-2.0-only
// Pushes on calls and signals, pops on returns, and catches up with jumps out of several frames.
#include "verify/shadow_stack.hpp"

#include <algorithm>

namespace ustack::verify {

void ShadowStack::enter_handler(Position interrupted, Position trampoline) {
    entries_.push_back({interrupted, true});
    entries_.push_back({trampoline});
}

void ShadowStack::branch(Position now) {
    if (entries_.empty())
        return;
    const Position top = entries_.back().resume;
    if (now == top) {
        entries_.pop_back();
        return;
    }
    // A leaf may share its caller's stack pointer.
    if (now.sp == top.sp)
        return;

    // A landing pad, or the target of a longjmp, has the stack pointer that its frame made its
    // call with. That finds the frame even from a handler on another stack.
    const auto landed =
        std::ranges::find(entries_, now.sp, [](const Entry &entry) { return entry.resume.sp; });
    if (landed != entries_.end()) {
        entries_.erase(landed, entries_.end());
        return;
    }
    // Unless the call had arguments on the stack, or followed an alloca.
    if (now.sp < top.sp || entries_.back().interrupted)
        return;
    while (!entries_.empty() && entries_.back().resume.sp <= now.sp)
        entries_.pop_back();
}

void ShadowStack::return_from_signal() {
    if (!entries_.empty() && entries_.back().interrupted)
        entries_.pop_back();
}

} // namespace ustack::verify
