// SPDX-License-Identifier: GPL-2.0-only
// A thread's true call chain, kept by watching each instruction. It knows of no unwind table.
#pragma once

#include <cstdint>
#include <vector>

namespace ustack::verify {

struct Position {
    std::uint64_t pc = 0;
    std::uint64_t sp = 0;
    bool operator==(const Position &) const = default;
};

class ShadowStack {
public:
    struct Entry {
        // Where the thread will be when this frame runs again.
        Position resume;
        // By a signal, and not by its own call.
        bool interrupted = false;
    };

    void call(Position resume) { entries_.push_back({resume}); }
    void enter_handler(Position interrupted, Position trampoline);
    // After any instruction that may return or jump.
    void branch(Position now);
    // After a system call that did not come back to the next instruction.
    void return_from_signal();
    void keep_outermost(std::size_t count) { entries_.resize(count); }

    // Outermost first.
    [[nodiscard]] const std::vector<Entry> &entries() const { return entries_; }

private:
    std::vector<Entry> entries_;
};

} // namespace ustack::verify
