// SPDX-License-Identifier: GPL-2.0-only
// Any bytes as an .eh_frame section, found through the index.
#include "lookups.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
    using namespace ustack::fuzz;
    if (size == 0)
        return -1;
    BareSection section({data, size});
    section.elf.eh_frame = section.region;

    std::size_t bytes = 0;
    require(ustack_index_measure(&section.reader(), &bytes), "the section can be measured");
    std::vector<std::uint32_t> room(bytes / sizeof(std::uint32_t));
    auto *index = reinterpret_cast<ustack_index *>(room.data());
    require(ustack_index_build(&section.reader(), index, bytes), "the section can be indexed");
    require_agreement(section.reader(index), USTACK_TABLES_EH_FRAME, 0);
    return 0;
}
