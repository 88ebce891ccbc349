// SPDX-License-Identifier: GPL-2.0-only
// What is kept of a mismatch. This alone in verify runs the core, and only after the verdict.
#pragma once

#include "verify/checker.hpp"

namespace ustack::verify {

// Fills in the finding's kernel rules, and saves its replay file if the options name a folder.
[[nodiscard]] Result<> keep_evidence(Finding &finding, const Start &start,
                                     oracle::AddressSpace &space, const Options &options);

} // namespace ustack::verify
