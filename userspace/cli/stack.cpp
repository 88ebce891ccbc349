// SPDX-License-Identifier: GPL-2.0-only
// ustack stack
#include "record/stack.hpp"
#include "cli/commands.hpp"
#include "cli/symbol_options.hpp"
#include "cli/walk_options.hpp"

namespace ustack::cli {

Action define_stack(CLI::App &command) {
    command.description("Print every thread's stack now, without stopping or waking the process");
    command.footer("Examples:\n"
                   "  ustack stack 1234\n"
                   "  ustack stack --json 1234 | jq '.frames[0].symbol'");
    const auto request = std::make_shared<record::StackRequest>();
    command.add_option("PID", request->pid, "The process")->required();
    command.add_flag("--json", request->json, "Print one JSON object for each thread");
    command.add_flag("-v,--verbose", request->verbose, "Show each symbol's origin");
    add_sources_option(command, request->sources);
    add_depth_option(command, request->max_depth);
    add_symbol_options(command, request->symbols);

    return [request]() -> Result<int> {
        USTACK_TRY(record::print_stacks(*request));
        return exit_success;
    };
}

} // namespace ustack::cli
