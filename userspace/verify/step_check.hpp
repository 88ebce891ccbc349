// SPDX-License-Identifier: GPL-2.0-only
// Checks the module's walk of a stopped thread against that thread's shadow stack.
#pragma once

#include "verify/checker.hpp"
#include "verify/shadow_stack.hpp"

namespace ustack::verify {

// Succeeds, having reported nothing, if the thread has been killed.
[[nodiscard]] Result<> check_stopped(Checker &checker, int tid, std::uint64_t pc,
                                     const ShadowStack &shadow, oracle::AddressSpace &space);

} // namespace ustack::verify
