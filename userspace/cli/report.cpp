// SPDX-License-Identifier: GPL-2.0-only
// ustack report
#include "report/report.hpp"
#include "cli/commands.hpp"
#include "cli/symbol_options.hpp"

namespace ustack::cli {
namespace {

void add_filter_options(CLI::App &command, report::FilterOptions &filter) {
    const auto add_list = [&](const char *flags, auto &list, const char *type, const char *help) {
        command.add_option(flags, list, help)->type_name(type)->delimiter(',')->group("Filters");
    };
    add_list("--pid", filter.pids, "PID,", "Only these processes");
    add_list("--tid", filter.tids, "TID,", "Only these threads");
    add_list("-c,--comm,--comms", filter.comms, "NAME,", "Only threads with these names");
    add_list("-e,--event", filter.events, "EVENT,", "Only these events");
    command
        .add_option("--time", filter.time,
                    "Only this span, in seconds; with + they count from the recording's start")
        ->type_name("START,STOP")
        ->group("Filters");
}

} // namespace

Action define_report(CLI::App &command) {
    command.description("Show a recording, with names; needs no module and no root");
    command.footer("Examples:\n"
                   "  ustack report\n"
                   "  ustack report --callers --comm python3 --time +1,+2.5\n"
                   "  ustack report -o flame.html\n"
                   "  ustack report -i s390x.data --symfs sysroot -o cpu.pb.gz");
    const auto options = std::make_shared<report::Options>();
    command.add_option("-i,--input", options->input, "A recording or a trace.dat (ustack.data)")
        ->type_name("FILE");
    command.add_option("-o,--output", options->output, "Write here, not to standard output")
        ->type_name("FILE");
    command
        .add_option(
            "--format", options->format,
            "tree, json, folded, script, pprof or html (default: by the suffix of -o, or tree)")
        ->type_name("FORMAT")
        ->check(CLI::IsMember(report::format_names()));
    command.add_flag("-v,--verbose", options->verbose,
                     "Show each object's build ID and each symbol's origin");
    command.add_flag("--callers,!--callees", options->callers,
                     "Start the tree from the sampled functions, or (default) from main");
    command
        .add_option("--percent-limit", options->percent_limit,
                    "Leave lines below this share out of the tree (default: 0.5)")
        ->check(CLI::Range(0.0, 100.0));
    add_symbol_options(command, options->symbols);
    add_filter_options(command, options->filter);

    return [options]() -> Result<int> {
        USTACK_TRY(report::report(*options));
        return exit_success;
    };
}

} // namespace ustack::cli
