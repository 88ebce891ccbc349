// SPDX-License-Identifier: GPL-2.0-only
// The demo shows a stack whatever the depths of its samples, or else fails.
#include "support/test.hpp"

namespace ustack::test {
namespace {

Outcome choose_among(const std::vector<int> &depths) {
    std::string stacks = "mismatch in duktape\n  wrong [sframe]\n\n";
    for (const int depth : depths) {
        stacks += "agree in duktape\n";
        for (int frame = 0; frame < depth; ++frame)
            stacks += "  frame [sframe]\n";
        stacks += text("  depth {}\n\n", depth);
    }
    const TemporaryFolder folder;
    must(write_file(folder / "stacks", stacks));
    return run({"awk", "-f", in_checkout("tests/demo/stack.awk"), folder / "stacks"});
}

TEST(Demo, ShowsAStackThoughNoneFitsAScreen) {
    EXPECT_THAT(choose_among({0, 40, 19, 25}).out, testing::EndsWith("depth 19\n"));
    EXPECT_THAT(choose_among({2, 11, 30}).out, testing::EndsWith("depth 11\n"));
}

TEST(Demo, FailsWithoutAStack) {
    EXPECT_EQ(choose_among({0, 0}).status, 1);
}

} // namespace
} // namespace ustack::test
