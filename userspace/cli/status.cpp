// SPDX-License-Identifier: GPL-2.0-only
// ustack status
#include "status/status.hpp"
#include "cli/commands.hpp"

namespace ustack::cli {

Action define_status(CLI::App &command) {
    command.description("Say whether the module is usable here, and show its counters and memory");
    command.footer("Exits with 2, and says what to do, if the module is not usable.\n\n"
                   "Examples:\n"
                   "  ustack status\n"
                   "  ustack status --json | jq .table_bytes");
    const CLI::Option *json = command.add_flag("--json", "Print one JSON object");

    return [json]() -> Result<int> {
        USTACK_TRY(status::show(json->count() > 0));
        return exit_success;
    };
}

} // namespace ustack::cli
