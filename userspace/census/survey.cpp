// SPDX-License-Identifier: GPL-2.0-only
// Finds a file's functions, and how much of them and of its code each table covers.
#include "census/survey.hpp"

#include "base/ranges.hpp"
#include "census/row_counter.hpp"
#include "tables/stats.hpp"

#include <algorithm>

namespace ustack::census {
namespace {

using tables::Binary;
using tables::Format;
using tables::Range;
// In order, and without overlap.
using Ranges = std::vector<Range>;

bool holds(const Ranges &ranges, std::uint64_t address) {
    const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
    return after != ranges.begin() && address < std::prev(after)->end;
}

Ranges joined(std::vector<Range> ranges, std::span<const Range> more = {}) {
    append_range(ranges, more);
    std::ranges::sort(ranges, {}, &Range::start);
    Ranges result;
    for (const Range range : ranges) {
        if (result.empty() || range.start > result.back().end)
            result.push_back(range);
        else
            result.back().end = std::max(result.back().end, range.end);
    }
    return result;
}

// An executable segment may hold read-only data too, so sections come first.
Ranges text_of(const Binary &binary) {
    std::vector<Range> code;
    code.reserve(binary.code_sections.size());
    for (const elf::Section &section : binary.code_sections)
        code.push_back({section.address, section.address + section.size});
    if (code.empty()) {
        for (const auto &segment : binary.tables->segments())
            code.push_back({segment.address, segment.address + segment.size});
    }
    return joined(std::move(code));
}

// The starts of the functions: the FDEs of .eh_frame, those of .sframe that lie outside them, and
// the symbols with a size that lie outside both.
std::vector<std::uint64_t> find_functions(const Binary &binary, const Ranges &eh_frame,
                                          const Ranges &sframe) {
    std::vector<std::uint64_t> starts;
    for (const Range function : eh_frame)
        starts.push_back(function.start);
    for (const Range function : sframe) {
        if (!holds(eh_frame, function.start))
            starts.push_back(function.start);
    }
    for (const std::uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
        for (const elf::Symbol &symbol : binary.file.symbols(table)) {
            if (symbol.type == STT_FUNC && symbol.size != 0 &&
                binary.code_at(symbol.address) != nullptr && !holds(eh_frame, symbol.address) &&
                !holds(sframe, symbol.address))
                starts.push_back(symbol.address);
        }
    }
    std::ranges::sort(starts);
    starts.erase(std::ranges::unique(starts).begin(), starts.end());
    return starts;
}

std::uint64_t bytes_in(const Ranges &ranges) {
    std::uint64_t bytes = 0;
    for (const Range range : ranges)
        bytes += range.end - range.start;
    return bytes;
}

Amount covered(const Ranges &table, std::span<const std::uint64_t> functions, const Ranges &code) {
    const auto count =
        std::ranges::count_if(functions, [&](std::uint64_t start) { return holds(table, start); });
    // An FDE may reach beyond the sections of code.
    return {static_cast<std::uint64_t>(count),
            bytes_in(table) + bytes_in(code) - bytes_in(joined(table, code))};
}

} // namespace

Result<Survey> survey(const std::string &path) {
    const Binary binary = USTACK_TRY(Binary::open(path));
    const tables::Listing cfi = binary.list(Format::eh_frame);
    const tables::Listing sframe = binary.list(Format::sframe);
    Survey result{binary.tables->arch().name};
    if (!cfi.damage.empty() || !sframe.damage.empty()) {
        result.damage = (cfi.damage.empty() ? sframe : cfi).damage.front();
        if (cfi.functions.empty() && sframe.functions.empty())
            return fail("{}: {}", path, result.damage);
    }

    const Ranges code = text_of(binary);
    const Ranges either = joined(cfi.functions, sframe.functions);
    const std::vector functions = find_functions(binary, cfi.functions, sframe.functions);
    const tables::Sizes sizes = tables::sizes_of(binary);
    Figures &figures = result.figures;
    figures = {
        .files = 1,
        .all = {functions.size(), bytes_in(code)},
        .eh_frame = {covered(cfi.functions, functions, code), sizes.eh_frame},
        .eh_frame_hdr_bytes = sizes.eh_frame_hdr,
        .sframe = {covered(sframe.functions, functions, code), sizes.sframe},
        .flat = {covered(either, functions, code), tables::flat_size(*binary.tables)},
    };
    if (cfi.functions.empty())
        count_rows(binary, Format::sframe, sframe.functions, figures);
    else
        count_rows(binary, Format::eh_frame, cfi.functions, figures);
    return result;
}

} // namespace ustack::census
