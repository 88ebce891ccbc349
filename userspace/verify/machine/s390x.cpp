// SPDX-License-Identifier: GPL-2.0-only
// Stepping on s390x: a call is a branch that saves to r14. Saving to another register only
// finds a literal pool.
#include "verify/tracee.hpp"

#include <sys/user.h>

namespace ustack::verify {
namespace {

constexpr unsigned link_register = 14;
constexpr unsigned stack_pointer = 15;

// The start of NT_PRSTATUS.
struct Registers {
    _user_psw_struct psw;
    std::uint64_t general[16];
};

} // namespace

std::optional<Position> position_of(int tid) {
    return general_registers<Registers>(tid).transform([](const Registers &registers) {
        return Position{registers.psw.addr, registers.general[stack_pointer]};
    });
}

Instruction instruction_at(int tid, std::uint64_t pc) {
    const auto [opcode, operands] = peek<std::array<std::uint8_t, 2>>(tid, pc);
    if (opcode == 0x0a) // svc
        return Instruction::system_call;
    const unsigned low = operands & 0xf;
    const bool saves = ((opcode == 0xc0 || opcode == 0xa7) && low == 5) || // brasl, bras
                       (opcode == 0x0d && low != 0) || opcode == 0x4d;     // basr, bas
    return saves && operands >> 4 == link_register ? Instruction::call : Instruction::other;
}

Position return_position(int tid) {
    const Registers registers = general_registers<Registers>(tid).value_or(Registers{});
    return {registers.general[link_register], registers.general[stack_pointer]};
}

bool step_over(int tid, std::uint64_t) {
    ptrace(PTRACE_SINGLESTEP, tid, nullptr, nullptr);
    return false;
}

void clear_breakpoints(int) {}

} // namespace ustack::verify
