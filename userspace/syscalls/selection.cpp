// SPDX-License-Identifier: GPL-2.0-only
// Names and classes of calls.
#include "syscalls/selection.hpp"

#include "syscalls/hints.hpp"
#include "syscalls/numbers.hpp"

#include <algorithm>
#include <numeric>

namespace ustack::syscalls {
namespace {

using Names = std::set<std::string_view>;

struct Class {
    std::string_view names;
    // A star at the end stands for anything. Calls that this machine lacks do no harm.
    std::string_view members;
    // Picks further members by their hints.
    bool (*test)(const CallHints &) = nullptr;
};

constexpr Class classes[] = {
    {"%file", "quotactl uselib",
     [](const CallHints &call) {
         return std::ranges::contains(call.parameters, Shape::path, &Hint::shape);
     }},
    {"%desc", "poll ppoll select pselect6 mq_notify mq_getsetattr",
     [](const CallHints &call) {
         return call.makes_descriptor || std::ranges::any_of(call.parameters, &Hint::is_descriptor);
     }},
    {"%network %net",
     "socket* bind connect listen accept* getsock* getpeername setsockopt send* recv* shutdown"},
    {"%process", "clone* fork vfork execve* exit* wait* kill tkill tgkill pidfd_send_signal "
                 "rt_sigqueueinfo rt_tgsigqueueinfo"},
    {"%signal", "sig* rt_* kill tkill tgkill pidfd_send_signal pause"},
    {"%memory", "brk mmap munmap mremap mprotect pkey_mprotect madvise msync mincore mlock* "
                "munlock* mseal mbind get_mempolicy set_mempolicy* migrate_pages move_pages "
                "remap_file_pages map_shadow_stack shmat shmdt"},
    {"%ipc", "ipc msg* sem* shm*"},
    {"%creds", "getuid geteuid getgid getegid getres* getgroups setuid setgid setre* setfs* "
               "setgroups capget capset prctl"},
    {"%stat", "stat fstat lstat newfstatat statx"},
    {"%clock", "clock_gettime clock_settime clock_getres clock_adjtime adjtimex gettimeofday "
               "settimeofday time"},
    {"%time",
     "clock_* adjtimex gettimeofday settimeofday time* nanosleep alarm getitimer setitimer"},
};

Names all_names() {
    Names names;
    for (const CallNumber &call : call_numbers())
        names.insert(call.name);
    for (const SocketCall &call : socket_calls())
        names.insert(call.name);
    return names;
}

void add_class(const Class &wanted, const Names &known, Names &chosen) {
    const auto add = [&](std::string_view patterns) {
        while (!patterns.empty()) {
            const std::string_view pattern = take_word(patterns);
            const std::string_view start = pattern.substr(0, pattern.find('*'));
            for (auto name = known.lower_bound(start);
                 name != known.end() && name->starts_with(start); ++name)
                if (start != pattern || *name == pattern)
                    chosen.insert(*name);
        }
    };
    add(wanted.members);
    for (const CallHints &call : call_hints())
        if (wanted.test && wanted.test(call))
            add(call.names);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i)
            diagonal = std::exchange(
                row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != to[i - 1])}));
    }
    return row.back();
}

std::unexpected<Error> unknown(std::string_view item, const Names &known) {
    std::string list;
    if (item.starts_with('%')) {
        for (const Class &each : classes)
            list.append(list.empty() ? "" : ", ")
                .append(each.names.substr(0, each.names.find(' ')));
        return fail("unknown class of system calls '{}'; there are {}", item, list);
    }

    constexpr std::size_t suggestions = 4;
    constexpr std::size_t longest_name = 64;
    std::vector<std::pair<std::size_t, std::string_view>> ranked;
    for (const std::string_view name : known) {
        // A name that contains it is close, as openat is to open.
        const std::size_t distance = edit_distance(item.substr(0, longest_name), name);
        ranked.emplace_back(name.contains(item) ? std::min<std::size_t>(distance, 1) : distance,
                            name);
    }
    std::ranges::sort(ranked);
    for (const auto &[distance, name] : std::span(ranked).first(suggestions))
        list.append(list.empty() ? "" : ", ").append(name);
    return fail("unknown system call '{}'; the nearest are {}", item, list);
}

Result<Selection> parse_items(std::string_view items, const Names &known) {
    Selection chosen;
    bool any = false;
    while (!items.empty()) {
        std::string_view item = take_word(items, ',');
        item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
        item = item.substr(0, item.find_last_not_of(' ') + 1);
        if (item.empty())
            continue;
        any = true;
        const bool optional = item.starts_with('?');
        item.remove_prefix(optional ? 1 : 0);
        const auto *named_class = std::ranges::find_if(classes, [&](const Class &each) {
            return has_word(each.names, item) || has_word(each.names, '%' + std::string(item));
        });

        if (const auto name = known.find(item); name != known.end())
            chosen.names.insert(*name);
        else if (item == "all")
            chosen = {known, true};
        else if (named_class != std::end(classes) && (!optional || item.starts_with('%')))
            add_class(*named_class, known, chosen.names);
        else if (!optional)
            return unknown(item, known);
    }
    if (!any)
        return fail("-e names no system call");
    return chosen;
}

} // namespace

Result<Selection> select_calls(const std::vector<std::string> &expressions) {
    const Names known = all_names();
    if (expressions.empty())
        return Selection{known, true};

    Selection selection;
    for (std::string_view expression : expressions) {
        if (expression.starts_with("trace="))
            take_word(expression, '=');
        const bool negated = expression.starts_with('!');
        const Selection listed = USTACK_TRY(parse_items(expression.substr(negated ? 1 : 0), known));
        selection.others |= listed.others != negated;
        for (const std::string_view name : known)
            if (listed.names.contains(name) != negated)
                selection.names.insert(name);
    }
    return selection;
}

} // namespace ustack::syscalls
