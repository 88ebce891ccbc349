// SPDX-License-Identifier: GPL-2.0-only
// The three ways to point at code, as types that do not mix.
#pragma once

#include <cstdint>

namespace ustack {

// In a running process.
enum class RuntimeAddress : std::uint64_t {};
// As the file's headers, symbols and tables count.
enum class ElfAddress : std::uint64_t {};
// From the file's first byte.
enum class FileOffset : std::uint64_t {};

} // namespace ustack
