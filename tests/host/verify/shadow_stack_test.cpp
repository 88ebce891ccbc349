// SPDX-License-Identifier: GPL-2.0-only
// How the shadow stack follows returns, and jumps that are not returns.
#include "support/test.hpp"
#include "verify/shadow_stack.hpp"

namespace ustack::verify {
namespace {

using testing::ElementsAre;

class Shadow : public testing::Test {
protected:
    Shadow() {
        stack.call({1, 900});
        stack.call({2, 800});
        stack.call({3, 700});
    }

    std::vector<std::uint64_t> after_branch(Position now) {
        stack.branch(now);
        std::vector<std::uint64_t> addresses;
        for (const ShadowStack::Entry &entry : stack.entries())
            addresses.push_back(entry.resume.pc);
        return addresses;
    }

    ShadowStack stack;
};

TEST_F(Shadow, ReturnNeedsBothPcAndSp) {
    EXPECT_THAT(after_branch({3, 600}), ElementsAre(1, 2, 3));
    EXPECT_THAT(after_branch({50, 700}), ElementsAre(1, 2, 3));
    EXPECT_THAT(after_branch({3, 700}), ElementsAre(1, 2));
}

TEST_F(Shadow, LandingPadDropsTheFramesBelowItsOwn) {
    EXPECT_THAT(after_branch({50, 800}), ElementsAre(1));
}

TEST_F(Shadow, LandingPadAboveArgumentsOnTheStack) {
    EXPECT_THAT(after_branch({50, 816}), ElementsAre(1));
}

TEST_F(Shadow, HandlerOnAHigherStackKeepsTheInterruptedFrames) {
    stack.enter_handler({4, 650}, {5, 5000});
    EXPECT_THAT(after_branch({50, 4900}), ElementsAre(1, 2, 3, 4, 5));
    EXPECT_THAT(after_branch({5, 5000}), ElementsAre(1, 2, 3, 4));
    stack.return_from_signal();
    EXPECT_THAT(after_branch({50, 650}), ElementsAre(1, 2, 3));
}

TEST_F(Shadow, LongjmpOutOfAHandlerOnAHigherStack) {
    stack.enter_handler({4, 650}, {5, 5000});
    EXPECT_THAT(after_branch({50, 800}), ElementsAre(1));
}

} // namespace
} // namespace ustack::verify
