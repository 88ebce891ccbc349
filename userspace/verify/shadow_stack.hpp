// SPDX-License-Identifier: GPL-2.0-only
// A thread's true call chain, kept by watching each instruction. It knows of no unwind table.
//
// Every call that was ever made is a node of one tree, and the chain is the path from one node to
// its root. So a jump to a place that an earlier call returns to, as by longjmp or a switch between
// coroutines, finds the callers of that place again, on whichever stack it lies.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

namespace ustack::verify {

struct Position {
    std::uint64_t pc = 0;
    std::uint64_t sp = 0;
    auto operator<=>(const Position &) const = default;
};

// An indirect jump or a return, once it has been taken.
struct Branch {
    Position target;
    // It leaves its function if SP is the caller's. A jump may be a tail call instead.
    bool is_return = false;
    std::uint64_t frame_pointer = 0;
    // Where a function that starts at the target would return to. The PC is 0 if no code is there.
    Position entry_return;
};

class ShadowStack {
public:
    enum class Kind {
        call,
        interrupted,
        // Interrupted by a trap, with the PC past the instruction that trapped.
        trapped,
        // The roots, which are no frames: a thread's start, the start of a context that the program
        // made, and callers that are not known.
        thread,
        context,
        unknown,
    };

    // A frame has loaded SP with a value outside itself.
    struct Departure {
        std::uint64_t from;
        std::uint64_t to;
        auto operator<=>(const Departure &) const = default;
    };

    struct Node {
        const Node *parent = nullptr;
        Kind kind = Kind::thread;
        // Where the thread will be when this frame runs again. A root has its stack's upper end.
        Position resume{0, UINT64_MAX};
        std::optional<Departure> departure;
        auto operator<=>(const Node &) const = default;
    };

    enum class Arrival {
        // No frame has ended.
        in_same_chain,
        // The target is where a frame goes on.
        in_earlier_frame,
        // The target takes the place of the function that switched, in another chain.
        in_other_context,
    };

    explicit ShadowStack(Kind root = Kind::thread);
    // For a child with memory of its own.
    [[nodiscard]] ShadowStack forked() const;
    // For a thread that starts on a stack of its own.
    void start_thread();

    void push(Kind kind, Position resume);
    // After an instruction that copies a value to SP, as opposed to one that adds to it.
    void load_sp(std::uint64_t from, std::uint64_t to);
    Arrival branch(const Branch &branch);
    // After a system call that did not come back to the next instruction.
    void return_from_signal();
    void rewind_to(const Node *top) { enter(top, std::nullopt); }

    // The innermost caller, or a root. It lives as long as any copy of this stack.
    [[nodiscard]] const Node *top() const { return top_; }
    // Whether a function in the outermost frame of the context `root` was given this return
    // address, though no call made it.
    [[nodiscard]] bool is_planted(const Node *root, std::uint64_t address) const {
        return process_->planted.contains({root, address});
    }

private:
    // What the threads of a process share, since a context can move between them.
    struct Process {
        // The latest call that returns to each position.
        std::map<Position, const Node *> calls;
        // The callers of each frame that left its stack, by the SP that it had.
        std::map<std::uint64_t, const Node *> suspended;
        std::set<std::pair<const Node *, std::uint64_t>> planted;
    };

    [[nodiscard]] const Node *intern(const Node &node) { return &*nodes_->insert(node).first; }
    void enter(const Node *top, std::optional<Departure> departure);
    [[nodiscard]] Arrival follow(const Branch &branch);
    [[nodiscard]] bool is_in_callers_frame(std::uint64_t sp) const;
    [[nodiscard]] bool keeps_return_address(const Branch &branch) const;
    [[nodiscard]] const Node *find_resumed(const Branch &branch, bool has_departed) const;

    std::shared_ptr<std::set<Node>> nodes_ = std::make_shared<std::set<Node>>();
    std::shared_ptr<Process> process_ = std::make_shared<Process>();
    const Node *top_;
    // Of the frame that is running.
    std::optional<Departure> departure_;
};

// How many frames lie between `top` and `node`, if that is in its chain.
[[nodiscard]] std::optional<std::size_t> depth_of(const ShadowStack::Node *node,
                                                  const ShadowStack::Node *top);

} // namespace ustack::verify
