// SPDX-License-Identifier: GPL-2.0-only
// The module's status as a table and as JSON.
#include "status/status.hpp"

#include "base/json_value.hpp"
#include "client/device.hpp"

#include <unistd.h>

namespace ustack::status {
namespace {

struct Counter {
    std::string_view name;
    __u64 ustack_status::*field;
    std::string_view meaning;
};

constexpr Counter counters[] = {
    {"requests", &ustack_status::requests, "requests that got a cookie"},
    {"cookies", &ustack_status::cookies, "distinct cookies"},
    {"walks", &ustack_status::walks, "stacks walked"},
    {"frames", &ustack_status::frames, "frames in those stacks"},
    {"owed", &ustack_status::owed, "stacks promised, one per consumer and cookie"},
    {"delivered", &ustack_status::delivered, "stacks delivered"},
    {"cancelled", &ustack_status::cancelled, "stacks whose consumer left first"},
    {"refused_busy", &ustack_status::refused_busy, "requests refused: too many tasks waiting"},
    {"refused_loop", &ustack_status::refused_loop, "requests refused: the task made no progress"},
    {"rule_cache_hits", &ustack_status::rule_cache_hits, "frames whose rule was cached"},
    {"rule_cache_misses", &ustack_status::rule_cache_misses, "frames whose rule was looked up"},
    {"flat_lookups", &ustack_status::flat_lookups, "rules looked up in a flat table"},
    {"direct_lookups", &ustack_status::direct_lookups, "rules looked up in the file itself"},
    {"chunks_built", &ustack_status::chunks_built, "pieces of flat table built"},
    {"chunks_evicted", &ustack_status::chunks_evicted, "pieces dropped to keep the budget"},
    {"table_conflicts", &ustack_status::table_conflicts,
     "rules from .eh_frame where .sframe differs or is damaged"},
    {"cold_reads", &ustack_status::cold_reads, "reads of tables not in the page cache"},
    {"cold_timeouts", &ustack_status::cold_timeouts, "such reads that took too long"},
    {"objects", &ustack_status::objects, "files cached now"},
    {"table_bytes", &ustack_status::table_bytes, "bytes of tables in use now"},
    {"table_budget", &ustack_status::table_budget, "bytes of tables allowed"},
};

struct Lack {
    std::string_view name;
    __u64 flag;
    std::string_view meaning;
};

constexpr Lack module_lacks[] = {
    {"vma-locks", USTACK_LACKS_VMA_LOCKS,
     "a walk waits while its process maps or unmaps memory, and may end table-unavailable"},
    {"mm-version", USTACK_LACKS_MM_VERSION,
     "each walk looks its mappings up anew, which is slower"},
    {"trace", USTACK_LACKS_TRACE,
     "no 'ustack trace': it needs Linux 6.13 if real-time, and CONFIG_KPROBES before 6.10"},
    {"uprobes", USTACK_LACKS_UPROBES,
     "no uprobe events or --alloc: they need CONFIG_UPROBE_EVENTS"},
    {"cgroups", USTACK_LACKS_CGROUPS, "no cgroups in recordings: they need CONFIG_CGROUPS"},
    {"perf-security", USTACK_LACKS_PERF_SECURITY,
     "CAP_PERFMON suffices to sample the kernel: SELinux's rule for perf is not asked"},
    {"perf-dwarf", USTACK_LACKS_PERF_DWARF,
     "'perf record -e ustack//' takes only '--call-graph fp', and on arm64 no call graph"},
    {"bpf", USTACK_LACKS_BPF,
     "no stacks for BPF: they need CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF_MODULES"},
    {"module-btf", USTACK_LACKS_MODULE_BTF,
     "no stacks for BPF: install pahole, and build the module again on this running kernel"},
    {"kfunc", USTACK_LACKS_KFUNC,
     "BPF programs must use the counter: the kernel's headers had no resolve_btfids"},
    {"kfunc-in-probes", USTACK_LACKS_KFUNC_IN_PROBES,
     "only tracing and LSM programs of BPF have the kfunc; others must use the counter"},
};

std::vector<Lack> lacks_of(const ustack_status &status) {
    std::vector<Lack> found;
    for (const Lack &lack : module_lacks) {
        if ((status.lacks & lack.flag) != 0)
            found.push_back(lack);
    }
    if (access("/sys/kernel/btf/vmlinux", F_OK) != 0)
        found.push_back(
            {"kernel-btf", 0,
             "'ustack trace' prints arguments as numbers: it needs CONFIG_DEBUG_INFO_BTF"});
    return found;
}

std::string_view name(client::BpfRoute route) {
    switch (route) {
    case client::BpfRoute::kfunc:
        return "kfunc";
    case client::BpfRoute::counter:
        return "counter";
    case client::BpfRoute::none:
        break;
    }
    return "none";
}

std::string_view problem(int code) {
    switch (code) {
    case ENODEV:
        return "not-loaded";
    case EKEYREJECTED:
        return "signature-required";
    case ENOTSUP:
        return "kernel-unfit";
    case ENOENT:
        return "no-device";
    case EPERM:
    case EACCES:
        return "not-permitted";
    case EPROTO:
        return "abi-mismatch";
    default:
        return "other";
    }
}

Json to_json(const Result<ustack_status> &status) {
    Json object;
    object["usable"] = status.has_value();
    if (status) {
        object["abi_version"] = status->abi_version;
        object["consumers"] = status->consumers;
        object["bpf"] = name(client::bpf_route(*status));
        object["lacks"] = Json::object();
        for (const Lack &lack : lacks_of(*status))
            object["lacks"][std::string(lack.name)] = lack.meaning;
        for (const Counter &counter : counters)
            object[std::string(counter.name)] = (*status).*counter.field;
    } else {
        object["problem"] = problem(status.error().code);
        object["message"] = printable(status.error().message);
    }
    return object;
}

void print_table(const ustack_status &status) {
    print("The ustack module is loaded and usable (ABI version {}).\n\n", status.abi_version);
    print("{:<17} {:>12}  {}\n", "bpf", name(client::bpf_route(status)),
          "how BPF programs request stacks");
    print("{:<17} {:>12}  {}\n", "consumers", status.consumers, "sessions and in-kernel users now");
    for (const Counter &counter : counters)
        print("{:<17} {:>12}  {}\n", counter.name, status.*counter.field, counter.meaning);
    const std::vector<Lack> lacks = lacks_of(status);
    if (!lacks.empty())
        print("\nWhat this kernel lacks:\n");
    for (const Lack &lack : lacks)
        print("{:<15}  {}\n", lack.name, lack.meaning);
}

} // namespace

Result<> show(bool json) {
    const Result<ustack_status> status = client::module_status();
    if (json)
        print_json(to_json(status));
    if (!status)
        return std::unexpected(status.error());
    if (!json)
        print_table(*status);
    return {};
}

} // namespace ustack::status
