// SPDX-License-Identifier: GPL-2.0-only
// Each test is a `ustack verify` process of its own, so that nothing in it can end the run.
#include "selftest/runner.hpp"

#include "base/ranges.hpp"

#include <ranges>

#include "client/trigger.hpp"

namespace ustack::selftest {
namespace {

Words verify_command(const Runner &runner, const Test &test, const std::string &replay_folder) {
    Words command = runner.installation.ustack();
    append_range(command, Words{"verify", "--json", "--unwinder", runner.unwinder});
    append_range(command, Words{"--replay-dir", replay_folder});
    if (test.expectation.least_frames > 0)
        command.emplace_back("-v");
    // Otherwise the module would make up for SFrame with .eh_frame.
    if (runner.unwinder == "ustack" && test.build == Build::sframe)
        append_range(command, Words{"--sources", "sframe"});
    append_range(command, test.trigger.options);
    command.emplace_back("--");
    append_range(command, runner.installation.command_of(test));
    return command;
}

std::string as_typed(const Words &command) {
    std::string line = "$";
    for (const std::string &word : command)
        line += word.empty() || word.contains(' ') ? text(" '{}'", word) : " " + word;
    return line;
}

} // namespace

Verdict Runner::run(const Test &test) const {
    if (test.trigger.needs_module && unwinder != "ustack")
        return {Outcome::unsupported, "only the module can stop a thread before it execs or exits"};
    if (test.build == Build::sframe && !installation.has(test.build))
        return {Outcome::unsupported, "the scenarios' assembler could not write SFrame version 3"};
#ifdef __aarch64__
    if (test.name() == "sframe.coroutines.step")
        return {Outcome::unsupported, "the assembler writes no SFrame for its switch of stacks"};
#endif
    if (const Words &options = test.trigger.options; options.front() == "-e") {
        if (const auto event = client::parse_trigger(options.at(1)); !event)
            return {Outcome::unsupported, event.error().message};
    }

    const std::string folder = replay_folder.empty() ? "" : replay_folder + "/" + test.name();
    std::error_code error;
    if (!folder.empty() && !std::filesystem::create_directory(folder, error) && error)
        return {Outcome::error, text("cannot create {}: {}", folder, error.message())};

    const Words command = verify_command(*this, test, folder);
    // Tracer and tracee take turns, and waking another emulated processor for each turn is slow.
    const Result<Finished> finished =
        run_child(command, {time_limit, std::ranges::contains(command, "--step")});
    // This fails unless the folder is empty.
    std::filesystem::remove(folder, error);

    Verdict verdict = finished ? judge(test, *finished)
                               : Verdict{Outcome::error, "verify " + finished.error().message};
    verdict.log.insert(verdict.log.begin(), as_typed(command));
    return verdict;
}

} // namespace ustack::selftest
