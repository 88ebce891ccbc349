// SPDX-License-Identifier: GPL-2.0-only
// Running part of a test as an ordinary user.
#pragma once

#include "watch.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace ustack::test {

constexpr unsigned ordinary_user = 1000;

// Programs that the caller starts afterwards get the same capabilities.
inline void become_user(const std::vector<int> &capabilities) {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    for (const int capability : capabilities) {
        auto &set = sets.at(CAP_TO_INDEX(capability));
        set.effective = set.permitted = set.inheritable |= CAP_TO_MASK(capability);
    }
    bool done = prctl(PR_SET_KEEPCAPS, 1) == 0 && setgroups(0, nullptr) == 0 &&
                setgid(ordinary_user) == 0 && setuid(ordinary_user) == 0 &&
                syscall(SYS_capset, &header, sets.data()) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0;
    for (const int capability : capabilities)
        done = done && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) == 0;
    if (!done)
        throw std::system_error(errno, std::generic_category(), "become an ordinary user");
}

// Runs `body` in a child, whose failed expectations fail the test.
inline void as_user(const std::vector<int> &capabilities, const std::function<void()> &body) {
    Child child([&] {
        become_user(capabilities);
        body();
        return testing::Test::HasFailure();
    });
    EXPECT_EQ(child.wait(), 0);
}

} // namespace ustack::test
