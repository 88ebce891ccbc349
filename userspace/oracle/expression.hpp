// SPDX-License-Identifier: GPL-2.0-only
// DWARF expressions, as libdw hands them over.
#pragma once

#include "base/names.hpp"
#include "oracle/machine.hpp"

#include <elfutils/libdw.h>

#include <vector>

namespace ustack::oracle {

using Expression = std::vector<Dwarf_Op>;
// The error is what a walk that needs the value ends with.
using Value = std::expected<std::uint64_t, End>;

[[nodiscard]] Value evaluate(std::span<const Dwarf_Op> expression, const Registers &registers,
                             Memory &memory, std::optional<std::uint64_t> cfa);

// Whether the module is bound to evaluate it: it is short, branches only forwards, and reads only
// the `known` registers.
[[nodiscard]] bool is_supported(std::span<const Dwarf_Op> expression, RegisterSet known);

// The register that an operation reads.
[[nodiscard]] std::optional<std::uint64_t> register_of(const Dwarf_Op &operation);

// As in "r7+8", or "cfa-16".
[[nodiscard]] std::string describe(std::span<const Dwarf_Op> expression);

} // namespace ustack::oracle
