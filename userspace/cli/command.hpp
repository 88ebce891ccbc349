// SPDX-License-Identifier: GPL-2.0-only
// What a subcommand looks like. Each has one file in this folder.
#pragma once

#include "base/error.hpp"

#include <CLI/CLI.hpp>
#include <functional>

namespace ustack::cli {

constexpr int exit_success = 0;
constexpr int exit_disagreement = 1;
constexpr int exit_unusable = 2;

// Runs after parsing and gives the exit status. An error means exit_unusable.
using Action = std::function<Result<int>()>;

} // namespace ustack::cli
