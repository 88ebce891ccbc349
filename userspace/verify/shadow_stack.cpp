// SPDX-License-Identifier: GPL-2.0-only
// Pushes on calls and signals, and works out where each return or indirect jump has led.
#include "verify/shadow_stack.hpp"

namespace ustack::verify {
namespace {

// A landing pad's SP lies above that of its frame's call by the arguments that the call pushed.
// The top of a coroutine's stack in a local array lies further off.
constexpr std::uint64_t max_pushed_arguments = 1024;

} // namespace

ShadowStack::ShadowStack(Kind root) : top_(intern({.kind = root})) {}

ShadowStack ShadowStack::forked() const {
    ShadowStack child = *this;
    child.process_ = std::make_shared<Process>(*process_);
    return child;
}

void ShadowStack::start_thread() {
    enter(intern({}), std::nullopt);
}

void ShadowStack::enter(const Node *top, std::optional<Departure> departure) {
    top_ = top;
    departure_ = departure;
}

void ShadowStack::push(Kind kind, Position resume) {
    enter(intern({top_, kind, resume, departure_}), std::nullopt);
    process_->calls[resume] = top_;
}

void ShadowStack::load_sp(std::uint64_t from, std::uint64_t to) {
    if (departure_)
        from = departure_->from;
    if (to >= from && to <= top_->resume.sp) {
        departure_.reset();
        return;
    }
    departure_ = {from, to};
    process_->suspended[from] = top_;
}

bool ShadowStack::is_in_callers_frame(std::uint64_t sp) const {
    return sp == top_->resume.sp ||
           (sp > top_->resume.sp && top_->parent && sp < top_->parent->resume.sp);
}

// A function that takes its arguments off the stack, as libffi's does, has not left by doing so.
bool ShadowStack::keeps_return_address(const Branch &branch) const {
    return branch.entry_return.pc == top_->resume.pc && branch.target.sp > top_->resume.sp &&
           is_in_callers_frame(branch.target.sp);
}

// The call or signal whose frame goes on at the branch's target.
const ShadowStack::Node *ShadowStack::find_resumed(const Branch &branch, bool has_departed) const {
    const Position target = branch.target;
    if (top_->parent && target.pc == top_->resume.pc && is_in_callers_frame(target.sp))
        return top_;
    const bool may_have_left = has_departed || target.sp >= top_->resume.sp;
    if (const auto call = process_->calls.find(target);
        may_have_left && call != process_->calls.end())
        return call->second;
    // A leaf may share its caller's stack pointer.
    if ((target.sp == top_->resume.sp && !branch.is_return) || keeps_return_address(branch))
        return nullptr;

    // A landing pad has the stack pointer that its frame made its call with. That finds the frame
    // even from a handler on another stack.
    const Node *nearest = nullptr;
    for (const Node *node = top_; node->parent; node = node->parent) {
        const std::uint64_t above = target.sp - node->resume.sp;
        if (above <= (may_have_left ? max_pushed_arguments : 0) &&
            (!nearest || node->resume.sp >= nearest->resume.sp))
            nearest = node;
    }
    return nearest;
}

ShadowStack::Arrival ShadowStack::follow(const Branch &branch) {
    const auto is_in_frame = [this](std::uint64_t address) {
        return address >= departure_->from && address <= top_->resume.sp;
    };
    const bool has_departed = departure_ && !is_in_frame(branch.target.sp);
    if (const Node *resumed = find_resumed(branch, has_departed)) {
        if (has_departed)
            process_->suspended.erase(departure_->to);
        enter(resumed->parent, resumed->departure);
        return Arrival::in_earlier_frame;
    }
    // With a link register, a jump is a call if the function has put another address there.
    const Position given = branch.entry_return;
    if (top_->parent && branch.target.sp == top_->resume.sp && given.pc != 0 &&
        given.pc != top_->resume.pc && given.pc != branch.target.pc) {
        push(Kind::call, given);
        return Arrival::in_same_chain;
    }
    if (!has_departed || keeps_return_address(branch))
        return Arrival::in_same_chain;

    if (const auto suspended = process_->suspended.extract(departure_->to)) {
        enter(suspended.mapped(), std::nullopt);
        return Arrival::in_other_context;
    }
    // Some compilers load SP for an alloca. The frame pointer then still holds the frame.
    if (is_in_frame(branch.frame_pointer) && branch.frame_pointer != top_->resume.sp &&
        branch.target.sp < departure_->from && top_->parent)
        return Arrival::in_same_chain;
    enter(intern({.kind = Kind::context, .resume = {branch.target.pc, branch.entry_return.sp}}),
          std::nullopt);
    return Arrival::in_other_context;
}

ShadowStack::Arrival ShadowStack::branch(const Branch &branch) {
    const Arrival arrival = follow(branch);
    if (top_->kind != Kind::context)
        return arrival;
    // A context's outermost function gets its return address from whoever made the context, or
    // jumps to it. After a return, a link register still holds the target for a later tail call.
    process_->planted.erase({top_, branch.target.pc});
    const std::uint64_t given = branch.entry_return.pc;
    if (given != 0 && (arrival == Arrival::in_earlier_frame) == (given == branch.target.pc))
        process_->planted.insert({top_, given});
    return arrival;
}

void ShadowStack::return_from_signal() {
    if (top_->kind == Kind::interrupted || top_->kind == Kind::trapped)
        enter(top_->parent, top_->departure);
}

std::optional<std::size_t> depth_of(const ShadowStack::Node *node, const ShadowStack::Node *top) {
    for (std::size_t depth = 0; top; top = top->parent, ++depth) {
        if (top == node)
            return depth;
    }
    return std::nullopt;
}

} // namespace ustack::verify
