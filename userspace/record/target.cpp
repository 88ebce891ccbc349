// SPDX-License-Identifier: GPL-2.0-only
// Attaches triggers to a command, to the threads of running processes, or to every CPU.
#include "record/target.hpp"

#include "base/ranges.hpp"
#include "process/tasks.hpp"

#include <algorithm>
#include <linux/magic.h>
#include <set>
#include <sys/statfs.h>
#include <unistd.h>

namespace ustack::record {
namespace {

// New threads inherit their creator's triggers, so each round leaves far fewer uncovered.
constexpr std::uint32_t max_rounds = 4;

bool is_cgroup(const std::string &path) {
    struct statfs status;
    return statfs(path.c_str(), &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

// A name counts from the hierarchy's root, as in /proc/PID/cgroup; a full path also serves.
Result<std::string> find_cgroup(const std::string &name) {
    for (const char *root : {"/sys/fs/cgroup/", "/sys/fs/cgroup/unified/", ""}) {
        if (is_cgroup(root + name))
            return root + name;
    }
    return fail("there is no cgroup '{}' in the cgroup v2 hierarchy at /sys/fs/cgroup", name);
}

} // namespace

Result<Target> Target::open(const Options &options, int command) {
    Target target;
    target.command_ = command;
    target.all_cpus_ = options.all_cpus || !options.cgroup.empty();
    target.pids_ = options.pids;
    if (command == 0 && !target.all_cpus_ && target.pids_.empty())
        return fail("nothing to record: give -- COMMAND, -p PID, -G CGROUP or -a");
    for (const int pid : options.pids)
        target.processes_.push_back(USTACK_TRY(process::open_process(pid)));
    if (!options.cgroup.empty()) {
        target.cgroup_path_ = USTACK_TRY(find_cgroup(options.cgroup));
        target.cgroup_ = USTACK_TRY(open_file(target.cgroup_path_, O_RDONLY | O_DIRECTORY));
    }
    return target;
}

Result<> Target::attach(client::Session &session, std::span<const PlannedEvent> events) {
    std::vector<client::Trigger> triggers;
    for (const PlannedEvent &event : events)
        append_range(triggers, event.triggers);
    if (!pids_.empty())
        return attach_to_threads(session, triggers);
    for (client::Trigger &trigger : triggers)
        USTACK_TRY(all_cpus_ ? attach_to_cpus(session, trigger)
                             : session.add(trigger.follow_command(command_)));
    return {};
}

Result<> Target::attach_to_cpus(client::Session &session, client::Trigger trigger) const {
    trigger.tid = -1;
    if (cgroup_) {
        trigger.flags |= USTACK_TRIGGER_CGROUP;
        trigger.cgroup_fd = cgroup_.get();
    }
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    for (trigger.cpu = 0; trigger.cpu < cpus; ++trigger.cpu)
        USTACK_TRY(session.add(trigger));
    return {};
}

// A thread that is created while we attach may or may not have inherited triggers. It gets its own,
// tagged with the round, and event_of() then accepts the events of only one tag.
Result<> Target::attach_to_threads(client::Session &session,
                                   std::span<const client::Trigger> triggers) {
    std::set<int> seen;
    bool any = false;
    for (std::uint32_t round = 0; round < max_rounds; ++round) {
        const std::size_t seen_before = seen.size();
        for (const int tid : existing_threads()) {
            if (!seen.insert(tid).second)
                continue;
            for (client::Trigger trigger : triggers) {
                trigger.flags |= USTACK_TRIGGER_INHERIT;
                trigger.tid = tid;
                // The module itself counts an allocator's calls only once.
                if (trigger.allocator == 0)
                    trigger.tag += round * max_events;
                Result<> added = session.add(trigger);
                if (!added && added.error().code != ESRCH)
                    return added;
                any |= added.has_value();
            }
        }
        if (seen.size() == seen_before)
            break;
        may_repeat_ = round > 0;
    }
    if (!any)
        return fail("process {} has ended", pids_.front());
    return {};
}

std::optional<recording::Id> Target::event_of(const client::Event &event) {
    const recording::Id id = event.tag % max_events;
    if (may_repeat_ &&
        chosen_tags_.try_emplace({event.tid, id}, event.tag).first->second != event.tag)
        return std::nullopt;
    return id;
}

std::vector<int> Target::existing_threads() const {
    if (all_cpus_)
        return cgroup_ ? process::threads_below_cgroup(cgroup_path_) : process::all_threads();
    std::vector<int> tids;
    for (const int pid : pids_) {
        const std::vector<int> threads = process::threads_of(pid);
        tids.insert(tids.end(), threads.begin(), threads.end());
    }
    return tids;
}

} // namespace ustack::record
