// SPDX-License-Identifier: GPL-2.0-only
// Any bytes as a system call's arguments and the memory behind them, in both byte orders.
#include "host/syscalls/specimen/calls.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
    using ustack::test::SpecimenCalls;
    static const SpecimenCalls little(PROGRAMS "/syscall_types_x86_64.o");
    static const SpecimenCalls big(PROGRAMS "/syscall_types_s390x.o");
    for (const SpecimenCalls *calls : {&little, &big})
        calls->decode({reinterpret_cast<const char *>(data), size});
    return 0;
}
