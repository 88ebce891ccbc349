// SPDX-License-Identifier: GPL-2.0-only
// Lays help out as GNU tools do, which is what help2man reads.
#include "cli/help.hpp"

namespace ustack::cli {
namespace {

std::string entry(const std::string &term, const std::string &description) {
    return text("  {:<26}  {}\n", term, description);
}

std::string term_of(const CLI::Option &option) {
    std::string term = option.get_snames().empty() ? "    " : "-" + option.get_snames().front();
    for (const std::string &name : option.get_lnames())
        term += (term.starts_with('-') ? ", --" : "--") + name;
    // After a colon come the descriptions of its checks.
    const std::string type = option.get_type_name();
    return option.get_items_expected_max() > 0 ? term + ' ' + type.substr(0, type.find(':')) : term;
}

} // namespace

std::string HelpFormatter::make_help(const CLI::App *app, std::string name,
                                     CLI::AppFormatMode) const {
    std::string usage = name + " [OPTIONS]";
    std::string operands;
    std::string options;
    for (const CLI::Option *option : app->get_options()) {
        if (option->get_positional()) {
            const std::string term =
                option->get_name() + (option->get_expected_max() > 1 ? "..." : "");
            usage += option->get_required() ? " " + term : " [" + term + "]";
            operands += entry(term, option->get_description());
        } else {
            options += entry(term_of(*option), option->get_description());
        }
    }
    std::string subcommands;
    for (const CLI::App *command : app->get_subcommands(nullptr))
        subcommands += entry(command->get_name(), command->get_description());

    const auto section = [](std::string_view title, const std::string &entries) {
        return entries.empty() ? "" : text("{}:\n{}\n", title, entries);
    };
    return text("Usage: {}{}\n\n{}.\n\n{}{}{}{}\n", usage, subcommands.empty() ? "" : " COMMAND",
                app->get_description(), section("Commands", subcommands),
                section("Arguments", operands), section("Options", options), app->get_footer());
}

} // namespace ustack::cli
