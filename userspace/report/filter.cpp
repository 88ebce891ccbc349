// SPDX-License-Identifier: GPL-2.0-only
// Turns filter options into one flag for each thread and event, and a span of time.
#include "report/filter.hpp"

#include <algorithm>
#include <charconv>

namespace ustack::report {
namespace {

// In integers: after months of uptime a double no longer holds every nanosecond.
std::optional<std::uint64_t> parse_time(std::string_view typed, std::uint64_t recording_start) {
    constexpr std::size_t nanosecond_digits = 9;
    const bool relative = typed.starts_with('+');
    typed.remove_prefix(relative ? 1 : 0);
    const std::size_t point = std::min(typed.find('.'), typed.size());
    std::string fraction(typed.substr(std::min(point + 1, typed.size())));
    if (fraction.size() > nanosecond_digits || (point == 0 && fraction.empty()))
        return std::nullopt;
    fraction.resize(nanosecond_digits, '0');
    const std::string digits = std::string(typed.substr(0, point)) + fraction;

    std::uint64_t time = 0;
    const char *const end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, time);
    if (error != std::errc{} || stop != end ||
        __builtin_add_overflow(time, relative ? recording_start : 0, &time))
        return std::nullopt;
    return time;
}

bool picks(const auto &list, const auto &value) {
    return list.empty() || std::ranges::contains(list, value);
}

// "cpu-clock" also picks "cpu-clock:u".
bool is_event(std::string_view wanted, std::string_view name) {
    const std::size_t colon = name.rfind(':');
    return name == wanted || (name.substr(0, colon) == wanted &&
                              name.find_first_not_of("uk", colon + 1) == std::string_view::npos);
}

} // namespace

Result<Filter> Filter::create(const FilterOptions &options, const recording::Profile &profile) {
    Filter filter;
    for (const recording::Thread &thread : profile.threads)
        filter.threads_.push_back(picks(options.pids, thread.pid) &&
                                  picks(options.tids, thread.tid) &&
                                  picks(options.comms, thread.comm));

    filter.events_.assign(profile.events.size(), options.events.empty());
    for (const std::string &wanted : options.events) {
        std::string known;
        bool found = false;
        for (std::size_t id = 0; id < profile.events.size(); ++id) {
            known += (id == 0 ? "" : ", ") + profile.events[id].name;
            if (is_event(wanted, profile.events[id].name))
                filter.events_[id] = found = true;
        }
        if (!found)
            return fail("the recording has no event '{}'; it has: {}", wanted, known);
    }

    if (options.time.empty())
        return filter;
    const std::string_view time = options.time;
    const std::size_t comma = time.find(',');
    const auto bound = [&](std::string_view typed, std::uint64_t open_end) {
        return typed.empty() ? open_end : parse_time(typed, profile.info.start_time);
    };
    const auto start = bound(time.substr(0, comma), 0);
    const auto stop = bound(time.substr(comma + 1), UINT64_MAX);
    if (comma == std::string_view::npos || !start || !stop)
        return fail("--time '{}': write START,STOP in seconds, as in 81.5,83 or, from the start of "
                    "the recording, +0.5,+2",
                    time);
    if (*start > *stop)
        return fail("--time '{}': it stops before it starts", time);
    filter.start_ = *start;
    filter.stop_ = *stop;
    return filter;
}

} // namespace ustack::report
