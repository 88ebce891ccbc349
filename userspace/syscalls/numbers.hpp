// SPDX-License-Identifier: GPL-2.0-only
// This machine's system calls, by name and number.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace ustack::syscalls {

struct CallNumber {
    std::string_view name;
    int nr;
};

[[nodiscard]] std::span<const CallNumber> call_numbers();

// A call that the C library may make through socketcall().
struct SocketCall {
    std::string_view name;
    std::uint32_t selector;
    std::uint8_t argument_count;
    // The call whose parameters start with the same ones.
    std::string_view declared_as = name;
};

// Empty if this machine has no socketcall().
[[nodiscard]] std::span<const SocketCall> socket_calls();

} // namespace ustack::syscalls
