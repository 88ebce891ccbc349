// SPDX-License-Identifier: GPL-2.0-only
// Reads perf's event names.
#include "client/trigger.hpp"

#include "base/file.hpp"
#include "base/number.hpp"
#include "client/core_pmus.hpp"

#include <linux/perf_event.h>
#include <unistd.h>

#include <optional>
#include <span>

namespace ustack::client {
namespace {

struct Name {
    std::string_view spelling;
    std::uint64_t config;
};

constexpr Name software[] = {
    {"cpu-clock", PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_COUNT_SW_PAGE_FAULTS},
    {"faults", PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cs", PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cgroup-switches", PERF_COUNT_SW_CGROUP_SWITCHES},
    {"cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS},
    {"migrations", PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS},
};

constexpr Name hardware[] = {
    {"cycles", PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-cycles", PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES},
    {"stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
};

constexpr Name caches[] = {
    {"L1-dcache-", PERF_COUNT_HW_CACHE_L1D}, {"L1-icache-", PERF_COUNT_HW_CACHE_L1I},
    {"LLC-", PERF_COUNT_HW_CACHE_LL},        {"dTLB-", PERF_COUNT_HW_CACHE_DTLB},
    {"iTLB-", PERF_COUNT_HW_CACHE_ITLB},     {"branch-", PERF_COUNT_HW_CACHE_BPU},
    {"node-", PERF_COUNT_HW_CACHE_NODE},
};

constexpr std::uint64_t miss = PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
constexpr Name cache_operations[] = {
    {"loads", PERF_COUNT_HW_CACHE_OP_READ << 8},
    {"load-misses", PERF_COUNT_HW_CACHE_OP_READ << 8 | miss},
    {"stores", PERF_COUNT_HW_CACHE_OP_WRITE << 8},
    {"store-misses", PERF_COUNT_HW_CACHE_OP_WRITE << 8 | miss},
    {"prefetches", PERF_COUNT_HW_CACHE_OP_PREFETCH << 8},
    {"prefetch-misses", PERF_COUNT_HW_CACHE_OP_PREFETCH << 8 | miss},
};

constexpr const char *tracefs_events = "/sys/kernel/tracing/events";

std::optional<std::uint64_t> find(std::span<const Name> names, std::string_view spelling) {
    for (const Name &name : names) {
        if (name.spelling == spelling)
            return name.config;
    }
    return std::nullopt;
}

std::optional<Trigger> find_counter(std::string_view name) {
    if (const auto config = find(software, name))
        return Trigger{.type = PERF_TYPE_SOFTWARE, .config = *config};
    if (const auto config = find(hardware, name))
        return Trigger{.type = PERF_TYPE_HARDWARE, .config = *config};
    for (const Name &cache : caches) {
        if (!name.starts_with(cache.spelling))
            continue;
        if (const auto operation = find(cache_operations, name.substr(cache.spelling.size())))
            return Trigger{.type = PERF_TYPE_HW_CACHE, .config = cache.config | *operation};
    }
    if (name.starts_with('r')) {
        if (const auto config = parse_number(name.substr(1), 16))
            return Trigger{.type = PERF_TYPE_RAW, .config = *config};
    }
    return std::nullopt;
}

Result<Trigger> find_tracepoint(std::string_view subsystem, std::string_view name) {
    if (access(tracefs_events, F_OK) != 0) {
        const char *remedy = errno == ENOENT
                                 ? "mount it with 'mount -t tracefs none /sys/kernel/tracing'"
                                 : "run as root, or let this user read it";
        return fail("tracepoint {}:{} needs {}: {}", subsystem, name, tracefs_events, remedy);
    }
    const auto id = read_file(text("{}/{}/{}/id", tracefs_events, subsystem, name));
    if (!id && (id.error().code == ENOENT || id.error().code == ENOTDIR))
        return fail("unknown tracepoint {}:{}; /sys/kernel/tracing/available_events lists them",
                    subsystem, name);
    if (!id)
        return std::unexpected(id.error());
    const auto config = parse_number(std::string_view(*id).substr(0, id->find('\n')), 10);
    if (!config)
        return fail("tracepoint {}:{} has no usable id", subsystem, name);
    return Trigger{.type = PERF_TYPE_TRACEPOINT, .config = *config};
}

// Splits "a:b" into a, which it returns, and b, which it leaves.
std::string_view take_field(std::string_view &rest, char separator = ':') {
    const std::string_view field = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(rest.size(), field.size() + 1));
    return field;
}

// Takes "PMU/EVENT/" from `rest`, if that is a hardware event on one kind of core.
std::optional<Trigger> take_core_counter(std::string_view &rest) {
    const std::string_view name = take_field(rest, '/');
    std::optional<Trigger> trigger = find_counter(take_field(rest, '/'));
    if (!trigger || !trigger->is_hardware())
        return std::nullopt;
    for (const CorePmu &pmu : find_core_pmus().value_or(std::vector<CorePmu>())) {
        if (pmu.name == name)
            trigger->pmu = pmu.type;
    }
    return trigger->pmu != 0 ? trigger : std::nullopt;
}

} // namespace

Trigger &Trigger::at_frequency(std::uint64_t hertz) {
    flags |= USTACK_TRIGGER_FREQUENCY;
    period = hertz;
    return *this;
}

Trigger &Trigger::every(std::uint64_t count) {
    flags &= ~USTACK_TRIGGER_FREQUENCY;
    period = count;
    return *this;
}

Trigger &Trigger::at_chosen_rate(std::uint64_t hertz, std::uint64_t count) {
    if (count != 0)
        return every(count);
    return hertz != 0 && !is_tracepoint() ? at_frequency(hertz) : *this;
}

Trigger &Trigger::follow_command(int pid) {
    flags |= USTACK_TRIGGER_INHERIT | USTACK_TRIGGER_ON_EXEC;
    tid = pid;
    return *this;
}

bool Trigger::is_clock() const {
    return type == PERF_TYPE_SOFTWARE &&
           (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
}

bool Trigger::is_tracepoint() const {
    return type == PERF_TYPE_TRACEPOINT;
}

bool Trigger::is_hardware() const {
    return type != PERF_TYPE_SOFTWARE && !is_tracepoint();
}

Result<Trigger> parse_trigger(std::string_view spelling) {
    std::string_view rest = spelling;
    const std::string_view first = spelling.contains('/') ? "" : take_field(rest);
    std::optional<Trigger> trigger =
        spelling.contains('/') ? take_core_counter(rest) : find_counter(first);
    if (!trigger && (rest.empty() || spelling.contains('/')))
        return fail("unknown event '{}'; try cpu-clock, page-faults, cycles or "
                    "SUBSYSTEM:TRACEPOINT",
                    spelling);
    if (!trigger)
        trigger = USTACK_TRY(find_tracepoint(first, take_field(rest)));

    if (rest.find_first_not_of("uk") != std::string_view::npos)
        return fail("event '{}': unknown modifier '{}'; only :u and :k are supported", spelling,
                    rest);
    if (!rest.empty() && !rest.contains('u'))
        trigger->flags |= USTACK_TRIGGER_EXCLUDE_USER;
    if (!rest.empty() && !rest.contains('k'))
        trigger->flags |= USTACK_TRIGGER_EXCLUDE_KERNEL;
    if (trigger->is_clock() || trigger->is_hardware())
        trigger->at_frequency(default_frequency);
    trigger->name = spelling;
    return *trigger;
}

} // namespace ustack::client
