// SPDX-License-Identifier: GPL-2.0-only
// Derives from a call's types the steps that the module runs to copy its arguments.
#pragma once

#include "syscalls/call.hpp"

namespace ustack::syscalls {

[[nodiscard]] std::vector<ustack_step> plan_steps(const Call &call, const Limits &limits);

} // namespace ustack::syscalls
