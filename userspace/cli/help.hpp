// SPDX-License-Identifier: GPL-2.0-only
// The look of --help, from which the manual pages are made too.
#pragma once

#include "cli/command.hpp"

namespace ustack::cli {

// CLI11's own layout reflows examples, and spells out each range and exclusion.
class HelpFormatter final : public CLI::Formatter {
public:
    std::string make_help(const CLI::App *app, std::string name,
                          CLI::AppFormatMode mode) const override;
};

} // namespace ustack::cli
