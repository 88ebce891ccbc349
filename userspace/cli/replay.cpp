// SPDX-License-Identifier: GPL-2.0-only
// ustack replay
#include "cli/commands.hpp"
#include "replay/show.hpp"

namespace ustack::cli {

Action define_replay(CLI::App &command) {
    command.description("Repeat a saved unwind on this machine, step by step");
    command.footer("'ustack verify' saves such a file for a mismatch. It needs no module, no root "
                   "and none of the program's files.\n\n"
                   "Examples:\n"
                   "  ustack replay mismatch.replay\n"
                   "  ustack replay --sources eh_frame mismatch.replay");
    const auto request = std::make_shared<replay::ShowRequest>();
    command.add_option("FILE", request->path, "A replay file, from any architecture")->required();
    command.add_option("--sources", request->sources, "Use these in place of the saved ones")
        ->type_name("LIST");

    return [request]() -> Result<int> {
        USTACK_TRY(replay::show(*request));
        return exit_success;
    };
}

} // namespace ustack::cli
