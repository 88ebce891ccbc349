// SPDX-License-Identifier: GPL-2.0-only
// Where a function begins, when no symbol says so.
#pragma once

#include "elf/elf_file.hpp"

namespace ustack::symbols {

// The start of the FDE that covers the address, by .eh_frame_hdr.
[[nodiscard]] std::optional<ElfAddress> function_start(const elf::File &file, ElfAddress address);

} // namespace ustack::symbols
