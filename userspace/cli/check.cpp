// SPDX-License-Identifier: GPL-2.0-only
// ustack check
#include "tables/check.hpp"
#include "cli/commands.hpp"

namespace ustack::cli {

Action define_check(CLI::App &command) {
    command.description("Compare each file's .sframe with its .eh_frame at every address");
    command.footer("Exits with 1 if tables disagree or are malformed, and with 2 if a file could "
                   "not be read.\n\n"
                   "Examples:\n"
                   "  ustack check ./server\n"
                   "  ustack check --json /usr/lib | jq 'select(.disagreements != [])'");
    const auto request = std::make_shared<tables::CheckRequest>();
    command.add_option("FILE", request->paths, "Programs, libraries, or folders to search")
        ->required();
    command.add_flag("--json", request->json, "Print one JSON object for each file");
    command.add_flag("--all", request->all, "List every function that a table does not cover");

    return [request]() -> Result<int> {
        const tables::CheckTotals totals = tables::check(*request);
        if (totals.unreadable != 0)
            return exit_unusable;
        return totals.faulty != 0 ? exit_disagreement : exit_success;
    };
}

} // namespace ustack::cli
