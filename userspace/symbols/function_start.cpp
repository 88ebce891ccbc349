// SPDX-License-Identifier: GPL-2.0-only
// Searches .eh_frame_hdr. Knows only the encodings that linkers use by default.
#include "symbols/function_start.hpp"

#include <algorithm>
#include <dwarf.h>

namespace ustack::symbols {

std::optional<ElfAddress> function_start(const elf::File &file, ElfAddress address) {
    constexpr std::uint8_t usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                             DW_EH_PE_datarel | DW_EH_PE_sdata4};
    constexpr std::uint64_t count_at = 8, table_at = 12, entry_size = 8;
    constexpr std::uint64_t fde_start_at = 8, fde_size_at = 12;

    const auto segment = std::ranges::find(file.segments(), PT_GNU_EH_FRAME, &elf::Segment::type);
    if (segment == file.segments().end())
        return std::nullopt;
    const elf::Bytes header = file.contents(*segment);
    const std::uint64_t count = file.word(header, count_at).value_or(0);
    if (header.size() < table_at + count * entry_size ||
        !std::ranges::equal(header.first(sizeof usual_header), usual_header))
        return std::nullopt;
    const auto pointer_at = [&](std::uint64_t at) {
        return segment->address + static_cast<std::int32_t>(*file.word(header, at));
    };

    std::uint64_t low = 0;
    for (std::uint64_t high = count; low < high;) {
        const std::uint64_t middle = (low + high) / 2;
        if (pointer_at(table_at + middle * entry_size) <= std::to_underlying(address))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return std::nullopt;
    const std::uint64_t start = pointer_at(table_at + (low - 1) * entry_size);
    const std::uint64_t fde = pointer_at(table_at + (low - 1) * entry_size + 4);
    const auto fde_offset = file.to_offset(ElfAddress{fde});
    if (!fde_offset)
        return std::nullopt;
    const auto field = [&](std::uint64_t at) {
        return file.word(file.bytes(), std::to_underlying(*fde_offset) + at).value_or(0);
    };
    // If the FDE repeats the start as a relative 32-bit field, its size is one too.
    if (fde + fde_start_at + static_cast<std::int32_t>(field(fde_start_at)) != start ||
        std::to_underlying(address) - start >= field(fde_size_at))
        return std::nullopt;
    return ElfAddress{start};
}

} // namespace ustack::symbols
