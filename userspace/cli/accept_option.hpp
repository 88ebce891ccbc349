// SPDX-License-Identifier: GPL-2.0-only
// The option of every command that can fail on a finding.
#pragma once

#include "cli/command.hpp"

namespace ustack::cli {

// Gives the place where the file's path will be.
inline std::shared_ptr<std::string> add_accept_option(CLI::App &command) {
    auto path = std::make_shared<std::string>();
    command.add_option("--accept", *path, "Do not fail on the findings that this file lists")
        ->type_name("FILE");
    return path;
}

} // namespace ustack::cli
