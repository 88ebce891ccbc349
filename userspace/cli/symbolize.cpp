// SPDX-License-Identifier: GPL-2.0-only
// ustack symbolize
#include "symbols/symbolize.hpp"
#include "cli/commands.hpp"
#include "cli/symbol_options.hpp"

namespace ustack::cli {

Action define_symbolize(CLI::App &command) {
    command.description("Name file offsets, without a recording");
    command.footer("Examples:\n"
                   "  ustack symbolize /usr/bin/python3 0x1b2f40\n"
                   "  ustack symbolize --json --debug-dir dbg ./server 0x1139 0x11a0");
    const auto request = std::make_shared<symbols::SymbolizeRequest>();
    command.add_option("FILE", request->path, "A program or library")->required();
    command.add_option("OFFSET", request->offsets, "File offsets, in hexadecimal")->required();
    command.add_flag("--json", request->json, "Print one frame object for each offset");
    command.add_flag("--return-addresses", request->return_addresses,
                     "Name the call before each offset, as for a stack's outer frames");
    add_symbol_options(command, request->options);

    return [request]() -> Result<int> {
        USTACK_TRY(symbols::symbolize(*request));
        return exit_success;
    };
}

} // namespace ustack::cli
