// SPDX-License-Identifier: GPL-2.0-only
// Shorthand for tables of names, whose values come from the system's headers.
#pragma once

#include "syscalls/formats.hpp"

namespace ustack::syscalls::formats {

constexpr std::uint64_t every_bit = ~std::uint64_t{0};

} // namespace ustack::syscalls::formats

// Each spells its own argument: passing it to another macro would expand it first.
#define VALUE(name) {#name, static_cast<std::uint64_t>(name), every_bit}
#define FLAG(name) {#name, static_cast<std::uint64_t>(name), static_cast<std::uint64_t>(name)}
#define FIELD(name, mask) {#name, name, static_cast<std::uint64_t>(mask)}

#define FORMAT(name, notation, ...)                                                                \
    constexpr Constant name##_constants[] = {__VA_ARGS__};                                         \
    constexpr Format name {                                                                        \
        Notation::notation, name##_constants                                                       \
    }
