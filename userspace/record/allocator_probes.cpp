// SPDX-License-Identifier: GPL-2.0-only
// operator new gets no probe: an exception cannot pass a function that has a return probe. The C++
// libraries' versions call malloc or aligned_alloc, and so are seen there.
#include "record/allocator_probes.hpp"

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "elf/elf_file.hpp"
#include "record/libraries.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ustack::record {
namespace {

// A walk then adds little to the probes' own cost, and 1 MB from one stack is mostly right to 2%.
constexpr std::uint64_t default_sample_bytes = 16384;

struct AllocatorFunction {
    std::string_view name;
    std::uint32_t kind;
};

// reallocarray, strdup and the like call these.
constexpr AllocatorFunction allocator_functions[] = {
    {"malloc", USTACK_ALLOCATOR_MALLOC},
    {"valloc", USTACK_ALLOCATOR_MALLOC},
    {"pvalloc", USTACK_ALLOCATOR_MALLOC},
    {"calloc", USTACK_ALLOCATOR_CALLOC},
    {"realloc", USTACK_ALLOCATOR_REALLOC},
    {"memalign", USTACK_ALLOCATOR_MEMALIGN},
    {"aligned_alloc", USTACK_ALLOCATOR_MEMALIGN},
    {"posix_memalign", USTACK_ALLOCATOR_POSIX_MEMALIGN},
    {"free", USTACK_ALLOCATOR_FREE},
    {"free_sized", USTACK_ALLOCATOR_FREE},
    {"free_aligned_sized", USTACK_ALLOCATOR_FREE},
};
constexpr std::string_view operator_new = "_Znwm";
// Only jemalloc, tcmalloc and mimalloc have these.
constexpr std::string_view allocators_with_new[] = {"mallctl", "tc_malloc", "mi_malloc"};

class Sites {
public:
    // Returns whether the file defines malloc.
    bool add(const CodeFile &code);

    // By USTACK_ALLOCATOR_.
    std::map<std::uint32_t, std::vector<ProbeSite>> by_kind;

private:
    // A function may have several names, and a file several paths.
    std::set<std::tuple<dev_t, ino_t, FileOffset>> known_;
};

bool Sites::add(const CodeFile &code) {
    struct stat status;
    const Result<elf::File> file = elf::File::open(code.path);
    if (!file || stat(code.path.c_str(), &status) != 0)
        return false;
    std::vector<elf::Symbol> symbols = file->symbols(SHT_DYNSYM);
    append_range(symbols, file->symbols(SHT_SYMTAB));
    std::erase_if(symbols, [](const elf::Symbol &symbol) { return symbol.type != STT_FUNC; });
    const auto defines = [&](std::string_view name) {
        return std::ranges::contains(symbols, name, &elf::Symbol::name);
    };
    // A static program may hide its malloc. Elsewhere a local one is some other function.
    const bool is_static = file->section(".dynsym") == nullptr ||
                           (file->type() == ET_DYN && file->symbols(SHT_DYNSYM).empty());
    std::erase_if(symbols, [&](const elf::Symbol &symbol) {
        return symbol.binding == STB_LOCAL && !is_static;
    });
    if (!defines("malloc"))
        return false;

    for (const elf::Symbol &symbol : symbols) {
        const auto *function =
            std::ranges::find(allocator_functions, symbol.name, &AllocatorFunction::name);
        const auto offset = function != std::end(allocator_functions)
                                ? file->to_offset(ElfAddress{symbol.address})
                                : std::nullopt;
        if (!offset || !known_.emplace(status.st_dev, status.st_ino, *offset).second)
            continue;
        by_kind[function->kind].push_back({code.path, *offset});
        if (function->kind != USTACK_ALLOCATOR_FREE)
            by_kind[USTACK_ALLOCATOR_RETURN].push_back({code.path, *offset});
    }
    if (defines(operator_new) && std::ranges::any_of(allocators_with_new, defines))
        complain(text("warning: {} has its own operator new, which is counted only where it calls "
                      "malloc",
                      code.name));
    return true;
}

} // namespace

Result<std::vector<client::Trigger>> probe_allocators(const Options &options, Uprobes &uprobes) {
    if (options.period > UINT32_MAX)
        return fail("with --alloc, -c counts bytes and must be below 4G");
    Sites sites;
    const std::vector<CodeFile> files = code_files(options);
    bool found = false;
    for (const CodeFile &file : files)
        found |= sites.add(file);
    if (!found && !files.empty())
        complain(text("warning: neither {} nor its libraries have a function named malloc",
                      files.front().name));
    // Scripts and children use it.
    if (const std::optional<std::string> libc = find_system_library("libc.so.6"))
        sites.add({"libc.so.6", *libc});
    if (sites.by_kind.empty())
        return fail("--alloc found no malloc to probe");

    std::vector<client::Trigger> triggers;
    for (const auto &[kind, places] : sites.by_kind) {
        const std::string tracepoint =
            USTACK_TRY(uprobes.define(places, kind == USTACK_ALLOCATOR_RETURN, "the allocator"));
        client::Trigger trigger = USTACK_TRY(client::parse_trigger(tracepoint));
        trigger.name = "alloc";
        trigger.allocator = kind;
        triggers.push_back(
            trigger.every(options.period != 0 ? options.period : default_sample_bytes));
    }
    return triggers;
}

} // namespace ustack::record
