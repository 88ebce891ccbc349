// SPDX-License-Identifier: GPL-2.0-only
// The vDSO reads the clock again whenever a tick has come between. Stepped, it may never get
// through, so such a call is started over and run at full speed.
#pragma once

#include "verify/shadow_stack.hpp"

#include <array>
#include <cstddef>

namespace ustack::verify {

class ClockCall {
public:
    // The thread is stopped at the call's first instruction.
    explicit ClockCall(int tid);

    // Counts a step, and says whether there have been too many.
    [[nodiscard]] bool is_stuck() { return ++steps_ > max_steps; }
    // Lets the thread go, up to its next stop.
    void run();
    // At that stop. True if the call has returned; if not, the thread is back at its start.
    [[nodiscard]] bool finish();

private:
    // Several times what one try takes.
    static constexpr unsigned max_steps = 500;

    void rewind();

    int tid_;
    Position return_;
    std::array<std::byte, 512> registers_{};
    std::size_t registers_size_;
    std::uint64_t blocked_signals_ = 0;
    unsigned steps_ = 0;
};

} // namespace ustack::verify
