// SPDX-License-Identifier: GPL-2.0-only
// How the shadow stack follows returns, and jumps that are not returns.
#include "support/test.hpp"
#include "verify/shadow_stack.hpp"

namespace ustack::verify {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Kind = ShadowStack::Kind;

class Shadow : public testing::Test {
protected:
    Shadow() {
        call({1, 90000});
        call({2, 80000});
        call({3, 70000});
    }

    void call(Position resume) { stack.push(Kind::call, resume); }

    void enter_handler() {
        stack.push(Kind::interrupted, {4, 65000});
        call({5, 500000});
    }

    // The callers, outermost first.
    std::vector<std::uint64_t> after(const Branch &branch) {
        stack.branch(branch);
        std::vector<std::uint64_t> addresses;
        for (const ShadowStack::Node *node = stack.top(); node->parent; node = node->parent)
            addresses.insert(addresses.begin(), node->resume.pc);
        return addresses;
    }

    std::vector<std::uint64_t> after_switch(std::uint64_t from, Position target) {
        stack.load_sp(from, target.sp);
        return after({.target = target, .entry_return = {77, target.sp + 8}});
    }

    ShadowStack stack;
};

TEST_F(Shadow, ReturnNeedsBothPcAndSp) {
    EXPECT_THAT(after({{3, 60000}}), ElementsAre(1, 2, 3));
    EXPECT_THAT(after({{50, 70000}}), ElementsAre(1, 2, 3));
    EXPECT_THAT(after({{3, 70000}}), ElementsAre(1, 2));
}

TEST_F(Shadow, ReturnThatOnlyServesAsAJumpLeavesNoFrame) {
    EXPECT_THAT(after({{50, 69992}, true}), ElementsAre(1, 2, 3));
    EXPECT_THAT(after({{50, 70000}, true}), ElementsAre(1, 2));
}

TEST_F(Shadow, LandingPadDropsTheFramesBelowItsOwn) {
    EXPECT_THAT(after({{50, 80000}}), ElementsAre(1));
}

TEST_F(Shadow, LandingPadAboveArgumentsOnTheStack) {
    EXPECT_THAT(after({{50, 80016}}), ElementsAre(1));
}

TEST_F(Shadow, FunctionThatTakesItsArgumentsOffTheStack) {
    stack.load_sp(69900, 72000);
    EXPECT_THAT(after({.target = {50, 72000}, .entry_return = {3, 72008}}), ElementsAre(1, 2, 3));
    EXPECT_THAT(after({{3, 72008}, true}), ElementsAre(1, 2));
}

TEST_F(Shadow, JumpWithANewAddressInTheLinkRegisterIsACall) {
    EXPECT_THAT(after({.target = {50, 70000}, .entry_return = {3, 70000}}), ElementsAre(1, 2, 3));
    EXPECT_THAT(after({.target = {60, 70000}, .entry_return = {4, 70000}}),
                ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(after({{4, 70000}, true}), ElementsAre(1, 2, 3));
}

TEST_F(Shadow, HandlerOnAHigherStackKeepsTheInterruptedFrames) {
    enter_handler();
    EXPECT_THAT(after({{50, 490000}}), ElementsAre(1, 2, 3, 4, 5));
    EXPECT_THAT(after({{5, 500000}}), ElementsAre(1, 2, 3, 4));
    stack.return_from_signal();
    EXPECT_THAT(after({{50, 65000}}), ElementsAre(1, 2, 3));
}

TEST_F(Shadow, LongjmpOutOfAHandlerOnAHigherStack) {
    enter_handler();
    EXPECT_THAT(after_switch(490000, {50, 80000}), ElementsAre(1));
}

TEST_F(Shadow, SetcontextToWhereAnEarlierCallOfTheCallerReturned) {
    after({{3, 70000}});
    call({9, 70000});
    EXPECT_THAT(after_switch(70000, {3, 70000}), ElementsAre(1, 2));
}

TEST_F(Shadow, EachCoroutineKeepsItsCallersWhereverItsStackLies) {
    for (const std::uint64_t top : {9000, 85000, 900000}) {
        EXPECT_THAT(after_switch(69900, {50, top}), IsEmpty()) << top;
        EXPECT_TRUE(stack.is_planted(stack.top(), 77));
        call({6, top - 100});
        call({3, top - 200});
        EXPECT_THAT(after_switch(top - 300, {3, 70000}), ElementsAre(1, 2));
        EXPECT_FALSE(stack.is_planted(stack.top(), 77));
        call({3, 70000});
        EXPECT_THAT(after_switch(69900, {3, top - 200}), ElementsAre(6));
        EXPECT_THAT(after_switch(top - 300, {3, 70000}), ElementsAre(1, 2));
        call({3, 70000});
    }
}

TEST_F(Shadow, SwitchThatResumesAtALabelOfItsOwn) {
    EXPECT_THAT(after_switch(69900, {50, 9000}), IsEmpty());
    call({6, 8900});
    EXPECT_THAT(after_switch(8800, {51, 69900}), ElementsAre(1, 2, 3));
}

TEST_F(Shadow, CallOnAnotherStackKeepsItsCallers) {
    stack.load_sp(69900, 9000);
    call({6, 9000});
    EXPECT_THAT(after({{6, 9000}}), ElementsAre(1, 2, 3));
    stack.load_sp(9000, 69900);
    EXPECT_THAT(after({{50, 69900}}), ElementsAre(1, 2, 3));
}

TEST_F(Shadow, JumpAfterAnAllocaIsNoSwitch) {
    stack.load_sp(69900, 60000);
    EXPECT_THAT(after({.target = {50, 60000}, .frame_pointer = 69984}), ElementsAre(1, 2, 3));
}

} // namespace
} // namespace ustack::verify
