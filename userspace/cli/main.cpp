// SPDX-License-Identifier: GPL-2.0-only
// The ustack command: picks a subcommand and turns its result into an exit status.
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <span>
#include <unistd.h>

namespace ustack::cli {
namespace {

// CLI11 takes "[a,b]" for a list, even among a command's own arguments. So a word that ends in a
// bracket is parsed with a NUL after it, which no argument can hold.
void parse_literally(CLI::App &app, std::span<char *const> arguments) {
    std::vector<std::string> reversed(arguments.rbegin(), arguments.rend());
    for (std::string &word : reversed)
        if (word.ends_with(']'))
            word += '\0';
    for (CLI::App *command : app.get_subcommands(nullptr))
        for (CLI::Option *option : command->get_options())
            option->transform(
                [](const std::string &word) { return word.substr(0, word.find('\0')); });
    app.parse(reversed);
}

// ELF files and traces are mapped, and a read past the end of one that has shrunk raises SIGBUS.
void on_lost_page(int /*signal*/) {
    constexpr std::string_view message =
        "ustack: a file was truncated, or its device failed, while it was being read\n";
    std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(exit_unusable);
}

Result<int> run(int argc, char **argv) {
    CLI::App app("Whole user-space stacks from a stock kernel, without frame pointers", "ustack");
    app.formatter(std::make_shared<HelpFormatter>());
    app.set_version_flag("--version", "ustack " USTACK_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Run 'ustack COMMAND --help' for a command's options and examples.");

    // Declaring options takes time, so a named command declares only its own.
    const std::string_view wanted = argc > 1 ? argv[1] : "";
    const bool known = std::ranges::contains(commands, wanted, &Command::name);
    Action action;
    for (const Command &command : commands) {
        if (!known || wanted == command.name)
            action = command.define(*app.add_subcommand(command.name));
    }
    if (!known && !wanted.empty() && !wanted.starts_with('-'))
        return fail("unknown command '{}'; 'ustack --help' lists them", wanted);

    try {
        parse_literally(app, std::span(argv, argc).subspan(std::min(argc, 1)));
    } catch (const CLI::Success &request) {
        return app.exit(request);
    } catch (const CLI::ParseError &error) {
        return fail("{}; see 'ustack {}{}--help'", error.what(), known ? wanted : "",
                    known ? " " : "");
    }
    if (!known) {
        (void)std::fputs(app.help().c_str(), stderr);
        return exit_unusable;
    }

    const int status = USTACK_TRY(action());
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        return fail_errno("cannot write to standard output");
    return status;
}

} // namespace
} // namespace ustack::cli

int main(int argc, char **argv) {
    (void)std::signal(SIGBUS, ustack::cli::on_lost_page);
    try {
        const ustack::Result<int> status = ustack::cli::run(argc, argv);
        if (status)
            return *status;
        ustack::complain(status.error().message);
    } catch (const std::exception &error) {
        ustack::complain(error.what());
    }
    return ustack::cli::exit_unusable;
}
