// SPDX-License-Identifier: GPL-2.0-only
// MiniDebugInfo: the xz-compressed ELF file in .gnu_debugdata, which lists what .dynsym omits.
#pragma once

#include "elf/elf_file.hpp"

namespace ustack::symbols {

// A browser's is about 50 MB.
constexpr std::size_t max_mini_debug_info_size = std::size_t{256} << 20;

[[nodiscard]] Result<elf::File> read_mini_debug_info(const elf::File &file,
                                                     const elf::Section &section);

} // namespace ustack::symbols
