// SPDX-License-Identifier: GPL-2.0-only
// ustack record
#include "record/record.hpp"
#include "cli/commands.hpp"
#include "cli/walk_options.hpp"

namespace ustack::cli {

Action define_record(CLI::App &command) {
    command.description("Record whole stacks of a command, running processes or the machine");
    command.footer("With -a, -p or -G, a command only sets how long to record; without one, Ctrl-C "
                   "ends it.\nExits with the command's status.\n\n"
                   "Examples:\n"
                   "  ustack record -- python3 app.py\n"
                   "  ustack record -F 99 -a -- sleep 10\n"
                   "  ustack record --off-cpu -p 1234\n"
                   "  ustack record -e syscalls:sys_enter_openat -e ./server:parse -- ./server");
    const auto options = std::make_shared<record::Options>();
    const auto positive = CLI::Range(std::int64_t{1}, INT64_MAX);

    command.positionals_at_end();
    command.add_option("COMMAND", options->command, "The command, with its threads and children");
    CLI::Option *all = command.add_flag("-a,--all-cpus", options->all_cpus, "Record every process");
    CLI::Option *cgroup =
        command.add_option("-G,--cgroup", options->cgroup, "Record a cgroup and those below it")
            ->type_name("NAME");
    command
        .add_option("-p,--pid", options->pids, "Record running processes, with all their threads")
        ->type_name("PID,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(positive)
        ->excludes(all, cgroup);

    command
        .add_option("-e,--event", options->events,
                    "An event as perf spells it, or a uprobe as FILE:SYMBOL (default: cpu-clock)")
        ->type_name("EVENT")
        ->allow_extra_args(false);
    CLI::Option *frequency =
        command.add_option("-F,--freq", options->frequency, "Samples a second (default: 999)")
            ->type_name("HZ")
            ->check(CLI::Range(1, USTACK_MAX_FREQUENCY));
    command
        .add_option("-c,--count", options->period, "Sample once in this many events or nanoseconds")
        ->type_name("PERIOD")
        ->check(positive)
        ->excludes(frequency);
    command.add_flag("--off-cpu", options->off_cpu, "Record where threads block, and for how long");

    command.add_option("-o,--output", options->output, "The recording (default: ustack.data)")
        ->type_name("FILE");
    add_sources_option(command, options->sources);
    add_depth_option(command, options->max_depth);
    command.add_flag_callback(
        "--user-callchains", [options] { options->kernel_frames = false; },
        "Leave out kernel frames");
    command.add_option("--ring-size", options->ring_size, "The kernel's buffer, as in 16M")
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(false));
    command.add_flag("-q,--quiet", options->quiet, "Print only warnings");
    command.add_flag("-g", "Accepted out of habit: stacks are always recorded");

    return [options] { return record::record(*options); };
}

} // namespace ustack::cli
