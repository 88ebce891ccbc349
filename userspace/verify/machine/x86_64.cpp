// SPDX-License-Identifier: GPL-2.0-only
// Stepping on x86-64: a call pushes its return address, and may stand behind prefixes.
#include "verify/tracee.hpp"

#include <sys/user.h>

#include <string_view>

namespace ustack::verify {
namespace {

bool is_prefix(std::uint8_t byte) {
    constexpr std::string_view legacy = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3";
    return (byte & 0xf0) == 0x40 || legacy.contains(static_cast<char>(byte));
}

} // namespace

std::optional<Position> position_of(int tid) {
    return general_registers<user_regs_struct>(tid).transform(
        [](const user_regs_struct &registers) { return Position{registers.rip, registers.rsp}; });
}

Instruction instruction_at(int tid, std::uint64_t pc) {
    const auto code = peek<std::array<std::uint8_t, 8>>(tid, pc);
    std::size_t at = 0;
    while (at < code.size() - 2 && is_prefix(code[at]))
        ++at;
    if (code[at] == 0xe8 || (code[at] == 0xff && (code[at + 1] >> 3 & 7) == 2))
        return Instruction::call;
    return code[at] == 0x0f && code[at + 1] == 0x05 ? Instruction::system_call : Instruction::other;
}

Position return_position(int tid) {
    const std::uint64_t sp = position_of(tid).value_or(Position{}).sp;
    return {peek<std::uint64_t>(tid, sp), sp + sizeof sp};
}

void set_return_address(int tid, std::uint64_t address) {
    ptrace(PTRACE_POKEDATA, tid, position_of(tid).value_or(Position{}).sp, address);
}

void set_pc(int tid, std::uint64_t pc) {
    ptrace(PTRACE_POKEUSER, tid, offsetof(user_regs_struct, rip), pc);
}

Motion step_over(int tid, std::uint64_t) {
    ptrace(PTRACE_SINGLESTEP, tid, nullptr, nullptr);
    return Motion::stepping;
}

void clear_breakpoints(int) {}

} // namespace ustack::verify
