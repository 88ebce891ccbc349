// SPDX-License-Identifier: GPL-2.0-only
// Any bytes as a mapped file: its headers, and then both of its tables.
#include "lookups.hpp"

#include <elf.h>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
    using namespace ustack::fuzz;
    const auto parsed = ustack::tables::Tables::parse({data, size});
    if (!parsed) {
        require(parsed.error() != USTACK_FAULT_UNAVAILABLE,
                "nothing is read from outside the file");
        return 0;
    }
    ustack::tables::Tables &tables = **parsed;
    const ustack_elf &elf = tables.elf();
    for (const ustack_region &table : {elf.sframe, elf.eh_frame, elf.eh_frame_hdr})
        require(table.offset <= size && table.size <= size - table.offset,
                "tables lie in the file");
    const auto choice = static_cast<ustack_tables>(data[EI_ABIVERSION] % USTACK_TABLES_CHOICES);
    for (const ustack_region &segment : tables.segments()) {
        require_agreement(tables.reader(), USTACK_TABLES_SFRAME_FIRST, segment.offset);
        require_agreement(tables.reader(), choice, segment.offset);
    }
    return 0;
}
