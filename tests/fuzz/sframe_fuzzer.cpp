// SPDX-License-Identifier: GPL-2.0-only
// Any bytes as an .sframe section.
#include "lookups.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
    if (size == 0)
        return -1;
    ustack::fuzz::BareSection section({data, size});
    section.elf.sframe = section.region;
    ustack::fuzz::require_agreement(section.reader(), USTACK_TABLES_SFRAME, 0);
    return 0;
}
