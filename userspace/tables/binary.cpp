// SPDX-License-Identifier: GPL-2.0-only
// Opens a linked file and goes through its tables from end to end.
#include "tables/binary.hpp"

#include "base/append.hpp"
#include "tables/rule_text.hpp"

namespace ustack::tables {
namespace {

// After this many, the rest of a table is not worth reading.
constexpr std::size_t max_damage = 20;

std::string_view section_name(Format format) {
    return format == Format::sframe ? ".sframe" : ".eh_frame";
}

ustack_fault open_table(ustack_reader &reader, Format format, std::uint32_t &count) {
    if (format == Format::sframe) {
        const ustack_fault fault = ustack_sframe_open(&reader);
        count = reader.sframe.header.nr_fdes;
        return fault;
    }
    count = ustack_eh_count(&reader);
    return static_cast<ustack_fault>(reader.index != nullptr ? reader.index->fault
                                                             : reader.elf->eh_frame_fault);
}

std::expected<Range, ustack_fault> read_function(ustack_reader &reader, Format format,
                                                 std::uint32_t index) {
    if (format == Format::sframe) {
        ustack_sframe_fde fde{};
        if (const ustack_fault fault = ustack_sframe_read_fde(&reader, index, &fde))
            return std::unexpected(fault);
        return Range{fde.start, ustack_end_of(fde.start, fde.size)};
    }
    ustack_eh_fde fde{};
    if (const ustack_fault fault = ustack_eh_read_fde(&reader, index, &fde))
        return std::unexpected(fault);
    return Range{fde.start, fde.end};
}

// Empty if the function's rows are sound.
std::string_view damage_in(const Binary &binary, Format format, Range function) {
    const auto first = binary.tables->offset_of(ElfAddress{function.start});
    const auto last = binary.tables->offset_of(ElfAddress{function.end - 1});
    if (!first || !last ||
        std::to_underlying(*last) - std::to_underlying(*first) != function.end - 1 - function.start)
        return "it lies outside the code";
    for (std::uint64_t at = function.start; at < function.end;) {
        const ustack_span &span = binary.lookup(format, at);
        if (span.rule.kind == USTACK_KIND_BAD_TABLE)
            return describe(static_cast<ustack_fault>(span.rule.fault));
        at = span.end;
    }
    return "";
}

} // namespace

Result<Binary> Binary::open(const std::string &path) {
    elf::File file = USTACK_TRY(elf::File::open(path));
    if (file.type() != ET_EXEC && file.type() != ET_DYN)
        return std::unexpected(
            Error{text("{}: not a program or shared library; link it first", path), ENOEXEC});
    if (file.is_debug_file())
        return std::unexpected(
            Error{text("{}: a debug file, which holds no unwind tables", path), ENOEXEC});
    if (file.truncated())
        return fail("{}: truncated: its headers point past the end of the file", path);
    Tables::Parsed tables = Tables::parse(file.bytes());
    if (!tables && tables.error() == USTACK_FAULT_FOREIGN)
        return std::unexpected(
            Error{text("{}: not a 64-bit file for x86-64, s390x or arm64", path), ENOEXEC});
    if (!tables)
        return fail("{}: {}", path, describe(tables.error()));
    return Binary{std::move(file), *std::move(tables)};
}

bool Binary::has(Format format) const {
    return ustack_elf_tables(&tables->elf(), format == Format::sframe
                                                 ? USTACK_TABLES_SFRAME
                                                 : USTACK_TABLES_EH_FRAME) != USTACK_TABLES_NONE;
}

std::string Binary::absence(Format format) const {
    const elf::Section *section = file.section(section_name(format));
    if (format == Format::sframe && section != nullptr && section->type != SHT_NOBITS)
        return "no usable .sframe section: the linker did not merge it into a PT_GNU_SFRAME "
               "segment; link with GNU ld or mold";
    return text("no {}", section_name(format));
}

const ustack_span &Binary::lookup(Format format, std::uint64_t address) const {
    return *(format == Format::sframe ? ustack_sframe_lookup : ustack_eh_lookup)(&tables->reader(),
                                                                                 address);
}

Listing Binary::list(Format format) const {
    Listing listing;
    if (!has(format))
        return listing;
    std::uint32_t count = 0;
    if (const ustack_fault fault = open_table(tables->reader(), format, count))
        listing.damage.push_back(text("{}: {}", section_name(format), describe(fault)));

    Range previous{};
    for (std::uint32_t index = 0; index < count && listing.damage.size() < max_damage; ++index) {
        const auto function = read_function(tables->reader(), format, index);
        if (!function) {
            listing.damage.push_back(
                text("{}: FDE {}: {}", section_name(format), index, describe(function.error())));
            continue;
        }
        if (function->start == function->end)
            continue;
        // Linkers that fold identical functions may leave each its own FDE.
        if (function->start == previous.start && function->end == previous.end)
            continue;
        std::string_view damage = damage_in(*this, format, *function);
        if (function->start < previous.start)
            damage = describe(USTACK_FAULT_UNSORTED);
        else if (function->start < previous.end)
            damage = "it overlaps the one before";
        if (damage.empty())
            listing.functions.push_back(*function);
        else
            listing.damage.push_back(text("{}: FDE {} at {:#x}: {}", section_name(format), index,
                                          function->start, damage));
        previous = *function;
    }
    return listing;
}

std::string json_string(std::string_view bytes) {
    std::string quoted;
    append_json_string(quoted, bytes);
    return bytes.empty() ? "null" : quoted;
}

} // namespace ustack::tables
