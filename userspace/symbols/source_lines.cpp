// SPDX-License-Identifier: GPL-2.0-only
// Reads line tables and inlined scopes with libdw, one compilation unit at a time.
#include "symbols/source_lines.hpp"

#include "base/text.hpp"
#include "symbols/demangle.hpp"

#include <algorithm>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unordered_map>

namespace ustack::symbols {
namespace {

// Heavily templated code reaches about 50.
constexpr int max_scope_depth = 256;

struct DwarfCloser {
    void operator()(Dwarf *dwarf) const { dwarf_end(dwarf); }
};
using DwarfHandle = std::unique_ptr<Dwarf, DwarfCloser>;

struct FunctionRange {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Die die;
};
using FunctionRanges = std::vector<FunctionRange>;

FunctionRanges functions_of(Dwarf_Die &unit) {
    const auto add = [](Dwarf_Die *die, void *opaque) noexcept -> int {
        Dwarf_Addr base = 0, start = 0, end = 0;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
            if (start != 0) // where the linker leaves the functions that it discards
                static_cast<FunctionRanges *>(opaque)->push_back({start, end, *die});
        }
        return DWARF_CB_OK;
    };
    FunctionRanges ranges;
    dwarf_getfuncs(&unit, add, &ranges, 0);
    std::ranges::sort(ranges, {}, &FunctionRange::start);
    return ranges;
}

// Moves `scope` to the block or inlined call within it that holds the address.
bool descend(Dwarf_Die &scope, Dwarf_Addr address) {
    Dwarf_Die child;
    for (int done = dwarf_child(&scope, &child); done == 0;
         done = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) == 1) {
            scope = child;
            return true;
        }
    }
    return false;
}

const char *string_of(Dwarf_Die &die, unsigned attribute) {
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(&die, attribute, &value));
}

std::optional<Dwarf_Word> number_of(Dwarf_Die &die, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word number = 0;
    if (dwarf_formudata(dwarf_attr(&die, attribute, &value), &number) != 0)
        return std::nullopt;
    return number;
}

SourceLine source_line(Dwarf_Die &unit, const char *file, Dwarf_Word line) {
    if (file == nullptr)
        return {};
    const char *folder = file[0] == '/' ? nullptr : string_of(unit, DW_AT_comp_dir);
    const bool relative = folder != nullptr && folder[0] == '/';
    return {relative ? std::string(folder) + '/' + file : file, static_cast<std::uint32_t>(line)};
}

SourceLine line_at(Dwarf_Die &unit, Dwarf_Addr address) {
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int line = 0;
    if (dwarf_lineno(row, &line) != 0)
        return {};
    return source_line(unit, dwarf_linesrc(row, nullptr, nullptr), line);
}

SourceLine call_site(Dwarf_Die &unit, Dwarf_Die &call) {
    Dwarf_Files *files = nullptr;
    const auto file = number_of(call, DW_AT_call_file);
    if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
        return {};
    return source_line(unit, dwarf_filesrc(files, *file, nullptr, nullptr),
                       number_of(call, DW_AT_call_line).value_or(0));
}

} // namespace

bool has_dwarf(const elf::File &file) {
    return file.section(".debug_info") != nullptr || file.section(".zdebug_info") != nullptr;
}

struct SourceLines::State {
    std::optional<elf::File> shared_file;
    DwarfHandle shared;
    DwarfHandle dwarf;
    // By the offset of their unit.
    std::unordered_map<Dwarf_Off, FunctionRanges> functions;
};

SourceLines::SourceLines(const elf::File &file, Finder &finder)
    : state_(std::make_unique<State>()) {
    state_->dwarf.reset(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr));
    if (!state_->dwarf) {
        finder.warn(text("{}: no source lines: {}", file.path(), dwarf_errmsg(-1)));
        return;
    }
    const char *path = nullptr;
    const void *id = nullptr;
    const ssize_t size = dwelf_dwarf_gnu_debugaltlink(state_->dwarf.get(), &path, &id);
    if (size <= 0)
        return;
    state_->shared_file = finder.shared_dwarf(
        file, path, to_hex({static_cast<const std::uint8_t *>(id), static_cast<size_t>(size)}));
    if (state_->shared_file) {
        state_->shared.reset(dwarf_begin_elf(state_->shared_file->handle(), DWARF_C_READ, nullptr));
        dwarf_setalt(state_->dwarf.get(), state_->shared.get());
    } else {
        // libdw would otherwise take whatever lies at that path.
        finder.warn(text("{}: no source lines: it needs {}", file.path(), path));
        state_->dwarf.reset();
    }
}

SourceLines::~SourceLines() = default;

void SourceLines::describe(ElfAddress elf_address, Name &name) {
    const Dwarf_Addr address = std::to_underlying(elf_address);
    Dwarf_Die unit;
    if (!state_->dwarf || dwarf_addrdie(state_->dwarf.get(), address, &unit) == nullptr)
        return;
    const auto [entry, is_new] = state_->functions.try_emplace(dwarf_dieoffset(&unit));
    if (is_new)
        entry->second = functions_of(unit);

    // Each inlined call gives the line of the function around it.
    Function *innermost = &name;
    const auto after = std::ranges::upper_bound(entry->second, address, {}, &FunctionRange::start);
    if (after != entry->second.begin() && address < std::prev(after)->end) {
        Dwarf_Die scope = std::prev(after)->die;
        for (int depth = 0; depth < max_scope_depth && descend(scope, address); ++depth) {
            const char *symbol = string_of(scope, DW_AT_linkage_name);
            if (symbol == nullptr)
                symbol = string_of(scope, DW_AT_name);
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine || symbol == nullptr)
                continue;
            innermost->source = call_site(unit, scope);
            innermost = &name.inlined.emplace_back();
            set_symbol(*innermost, symbol);
        }
    }
    innermost->source = line_at(unit, address);
    std::ranges::reverse(name.inlined);
}

} // namespace ustack::symbols
