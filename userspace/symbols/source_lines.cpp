// SPDX-License-Identifier: GPL-2.0-only
// Reads line tables and inlined scopes, one compilation unit at a time.
#include "symbols/source_lines.hpp"

#include "base/text.hpp"
#include "symbols/demangle.hpp"
#include "symbols/line_table.hpp"
#include "symbols/split_dwarf.hpp"

#include <algorithm>
#include <dwarf.h>
#include <elfutils/libdwelf.h>

namespace ustack::symbols {
namespace {

// Heavily templated code reaches about 50.
constexpr int max_scope_depth = 256;

std::vector<AddressRange> own_ranges_of(Dwarf_Die &die) {
    std::vector<AddressRange> ranges;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;)
        ranges.push_back({start, end});
    return ranges;
}

// Entries by the addresses of their live code. Of several at one address, the first is found.
class DieIndex {
public:
    DieIndex() = default;
    DieIndex(std::vector<Dwarf_Die> dies, const elf::File &file, auto ranges_of)
        : dies_(std::move(dies)) {
        std::vector<SymbolTable::Entry> entries;
        for (std::uint32_t position = 0; position < dies_.size(); ++position) {
            for (const AddressRange range : ranges_of(dies_[position])) {
                if (is_live(file, range))
                    entries.push_back({.start = range.start, .end = range.end, .rank = position});
            }
        }
        index_ = SymbolTable(std::move(entries));
    }

    Dwarf_Die *find(std::uint64_t address) {
        const SymbolTable::Entry *entry = index_.find(address);
        return entry ? &dies_[entry->rank] : nullptr;
    }

private:
    std::vector<Dwarf_Die> dies_;
    SymbolTable index_;
};

std::vector<Dwarf_Die> units_of(const DwarfFile &dwarf) {
    std::vector<Dwarf_Die> units;
    Dwarf_Die die;
    // Asking for the subdie too would make libdw open .dwo files.
    for (Dwarf_CU *unit = nullptr;
         dwarf_get_units(dwarf.handle(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
        if (die.addr != nullptr)
            units.push_back(die);
    }
    return units;
}

std::vector<Dwarf_Die> functions_of(Dwarf_Die unit) {
    const auto add = [](Dwarf_Die *die, void *opaque) noexcept -> int {
        static_cast<std::vector<Dwarf_Die> *>(opaque)->push_back(*die);
        return DWARF_CB_OK;
    };
    std::vector<Dwarf_Die> functions;
    dwarf_getfuncs(&unit, add, &functions, 0);
    return functions;
}

bool is_skeleton(const Dwarf_Die &unit) {
    std::uint8_t type = 0;
    dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
    return type == DW_UT_skeleton;
}

Subprogram names_of(Dwarf_Die &function) {
    const auto string = [&](unsigned attribute) {
        const char *found = string_of(function, attribute);
        return found ? found : "";
    };
    return {string(DW_AT_name), string(DW_AT_linkage_name)};
}

// What has been read of one compilation unit.
class CompileUnit {
public:
    CompileUnit(const elf::File &file, const DwarfFile &dwarf, Dwarf_Die die, SplitDwarf &parts)
        : die_(die) {
        if (is_skeleton(die)) {
            split_ = parts.unit_for(die);
            // Lines alone would show an inlined function's under the name of its caller.
            if (!split_)
                return;
        }
        functions_ = DieIndex(functions_of(split_ ? split_->die() : die), file,
                              [this](Dwarf_Die &function) { return ranges_of(function); });
        if (const auto offset = number_of(die, DW_AT_stmt_list))
            lines_ = LineTable(dwarf.section(".debug_line").skip(*offset), file);
    }

    Subprogram describe(std::uint64_t address, Name &name) {
        Subprogram outer;
        // Each inlined call gives the line of the function around it.
        Function *innermost = &name;
        if (const Dwarf_Die *function = functions_.find(address)) {
            Dwarf_Die scope = *function;
            outer = names_of(scope);
            outer.folded = lines_.is_folded(address);
            for (int depth = 0; depth < max_scope_depth && descend(scope, address); ++depth) {
                const Subprogram callee = names_of(scope);
                const std::string_view symbol =
                    callee.linkage_name.empty() ? callee.name : callee.linkage_name;
                if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine || symbol.empty())
                    continue;
                if (const auto file = number_of(scope, DW_AT_call_file))
                    innermost->source =
                        source_line(*file, number_of(scope, DW_AT_call_line).value_or(0));
                innermost = &name.inlined.emplace_back();
                set_symbol(*innermost, symbol);
            }
        }
        if (const LineTable::Row *row = lines_.find(address))
            innermost->source = source_line(row->file, row->line);
        std::ranges::reverse(name.inlined);
        return outer;
    }

private:
    std::vector<AddressRange> ranges_of(Dwarf_Die &entry) const {
        return split_ ? split_->ranges_of(entry) : own_ranges_of(entry);
    }

    // Moves `scope` to the block or inlined call within it that holds the address.
    bool descend(Dwarf_Die &scope, std::uint64_t address) const {
        const auto holds = [&](AddressRange range) {
            return range.start <= address && address < range.end;
        };
        Dwarf_Die child;
        for (int done = dwarf_child(&scope, &child); done == 0;
             done = dwarf_siblingof(&child, &child)) {
            const int tag = dwarf_tag(&child);
            if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
                std::ranges::any_of(ranges_of(child), holds)) {
                scope = child;
                return true;
            }
        }
        return false;
    }

    SourceLine source_line(Dwarf_Word file_index, Dwarf_Word line) {
        Dwarf_Files *files = nullptr;
        if (dwarf_getsrcfiles(&die_, &files, nullptr) != 0)
            return {};
        const char *file = dwarf_filesrc(files, file_index, nullptr, nullptr);
        if (file == nullptr)
            return {};
        const char *folder = file[0] == '/' ? nullptr : string_of(die_, DW_AT_comp_dir);
        const bool relative = folder != nullptr && folder[0] == '/';
        return {relative ? std::string(folder) + '/' + file : file,
                static_cast<std::uint32_t>(line)};
    }

    Dwarf_Die die_;
    std::optional<SplitUnit> split_;
    DieIndex functions_;
    LineTable lines_;
};

} // namespace

bool has_dwarf(const elf::File &file) {
    return file.section(".debug_info") != nullptr || file.section(".zdebug_info") != nullptr;
}

bool Subprogram::is(std::string_view symbol) const {
    const std::string_view stem = symbol.substr(0, symbol.find_first_of(".@", 1));
    const std::string_view own = linkage_name.empty() ? name : linkage_name;
    // GCC gives no linkage name to a C++ function that is local to its file.
    return symbol == own || stem == own ||
           (linkage_name.empty() && stem.starts_with("_Z") &&
            stem.contains(text("{}{}", name.size(), name)));
}

class SourceLines::State {
public:
    State(const elf::File &file, DwarfFile dwarf, const Object &object, Finder &finder)
        : file_(file), dwarf_(std::move(dwarf)),
          parts_(dwarf_, {file.path(), finder.options().symfs + path_on_disk(object)}, finder) {}

    Result<> load(Finder &finder) {
        const char *path = nullptr;
        const void *id = nullptr;
        if (const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf_.handle(), &path, &id);
            size > 0) {
            shared_file_ = finder.shared_dwarf(
                file_, path,
                to_hex({static_cast<const std::uint8_t *>(id), static_cast<size_t>(size)}));
            // libdw would otherwise take whatever lies at that path.
            if (!shared_file_)
                return fail("it needs {}", path);
            Result<DwarfFile> shared = DwarfFile::open_part(*shared_file_);
            if (!shared)
                return fail("{}: {}", shared_file_->path(), shared.error().message);
            shared_ = std::move(*shared);
            dwarf_setalt(dwarf_.handle(), shared_.handle());
        }
        // libdw's own index has the ranges of discarded code in it.
        index_ = DieIndex(units_of(dwarf_), file_, own_ranges_of);
        return {};
    }

    Subprogram describe(std::uint64_t address, Name &name) {
        const Dwarf_Die *unit = index_.find(address);
        if (unit == nullptr)
            return {};
        return units_.try_emplace(unit, file_, dwarf_, *unit, parts_)
            .first->second.describe(address, name);
    }

private:
    const elf::File &file_;
    std::optional<elf::File> shared_file_;
    DwarfFile shared_;
    DwarfFile dwarf_;
    SplitDwarf parts_;
    DieIndex index_;
    std::map<const Dwarf_Die *, CompileUnit> units_;
};

SourceLines::SourceLines(const elf::File &file, const Object &object, Finder &finder) {
    const Result<> loaded = DwarfFile::open(file).and_then([&](DwarfFile &&dwarf) {
        state_ = std::make_unique<State>(file, std::move(dwarf), object, finder);
        return state_->load(finder);
    });
    if (!loaded) {
        finder.warn(text("{}: no source lines: {}", file.path(), loaded.error().message));
        state_.reset();
    }
}

SourceLines::~SourceLines() = default;

Subprogram SourceLines::describe(ElfAddress address, Name &name) {
    return state_ ? state_->describe(std::to_underlying(address), name) : Subprogram{};
}

} // namespace ustack::symbols
