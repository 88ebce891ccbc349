// SPDX-License-Identifier: GPL-2.0-only
// The options of every command that names frames.
#pragma once

#include "cli/command.hpp"
#include "symbols/finder.hpp"

namespace ustack::cli {

inline void add_symbol_options(CLI::App &command, symbols::Options &options) {
    command.add_option("--symfs", options.symfs, "Look for files below this folder, not below /")
        ->type_name("DIR");
    command.add_option("--debug-dir", options.debug_dirs, "Also look for debug files here")
        ->type_name("DIR")
        ->allow_extra_args(false);
    command.add_flag_callback(
        "--no-inline", [&options] { options.source_lines = false; },
        "Read no DWARF: no source lines and no inlined functions");
}

} // namespace ustack::cli
