// SPDX-License-Identifier: GPL-2.0-only
// Adds uprobes, rates and blocked time to the events that the client library can spell.
#include "record/events.hpp"

#include <unistd.h>

namespace ustack::record {
namespace {

using recording::Unit;

// A path has a slash or names a file here; a tracepoint's subsystem does neither.
Result<client::Trigger> parse_event(const std::string &spelling, Uprobes &uprobes) {
    Result<client::Trigger> known = client::parse_trigger(spelling);
    const std::size_t colon = spelling.find(':', spelling.rfind('/') + 1);
    const std::string path = spelling.substr(0, colon);
    if (known || colon == std::string::npos ||
        (!path.contains('/') && access(path.c_str(), F_OK) != 0))
        return known;
    const std::string tracepoint = USTACK_TRY(uprobes.define(path, spelling.substr(colon + 1)));
    client::Trigger trigger = USTACK_TRY(client::parse_trigger(tracepoint));
    trigger.name = spelling;
    return trigger;
}

// perf takes "a,b" for two events. A path or a C++ signature keeps its commas.
std::vector<std::string> spellings_of(const Options &options) {
    std::vector<std::string> spellings;
    for (std::string_view list : options.events) {
        while (list.contains(',') && list.find_first_of("/(<") > list.find(',')) {
            spellings.emplace_back(list.substr(0, list.find(',')));
            list.remove_prefix(spellings.back().size() + 1);
        }
        spellings.emplace_back(list);
    }
    if (spellings.empty() && (!options.off_cpu || options.frequency != 0 || options.period != 0))
        spellings.emplace_back("cpu-clock");
    return spellings;
}

} // namespace

Result<std::vector<PlannedEvent>> plan_events(const Options &options, Uprobes &uprobes) {
    const std::vector<std::string> spellings = spellings_of(options);
    if (spellings.size() >= max_events)
        return fail("{} events are past the limit of {}", spellings.size(), max_events - 1);

    std::vector<PlannedEvent> planned;
    for (const std::string &spelling : spellings) {
        client::Trigger trigger = USTACK_TRY(parse_event(spelling, uprobes));
        trigger.at_chosen_rate(options.frequency, options.period);
        planned.push_back(
            {trigger, {spelling, trigger.is_clock() ? Unit::cpu_nanoseconds : Unit::occurrences}});
    }
    if (options.off_cpu) {
        client::Trigger trigger = USTACK_TRY(client::parse_trigger("context-switches"));
        trigger.flags |= USTACK_TRIGGER_ONLY_BLOCKED;
        planned.push_back({trigger, {"off-cpu", Unit::blocked_nanoseconds}});
    }
    for (std::uint32_t position = 0; position < planned.size(); ++position)
        planned[position].trigger.tag = position;
    return planned;
}

} // namespace ustack::record
