// SPDX-License-Identifier: GPL-2.0-only
// Whether the module can be used here, and if not, why and what to do.
#pragma once

#include "base/file.hpp"
#include "uapi/ustack.h"

namespace ustack::client {

// Opens /dev/ustack and checks its ABI. An error names what is missing and how to get it, and its
// code tells the cases apart:
//   ENODEV        the module is not loaded
//   EKEYREJECTED  it is not loaded, and this kernel takes only signed modules
//   ENOTSUP       it is not loaded, and this kernel is too old or lacks an option
//   ENOENT        it is loaded, but the device node is missing
//   EPERM, EACCES the caller lacks CAP_PERFMON, or access to the node
//   EPROTO        the module is older than this library
[[nodiscard]] Result<Fd> open_device();

// The module's counters since it was loaded.
[[nodiscard]] Result<ustack_status> module_status();

// How a BPF program requests a stack on this machine.
enum class BpfRoute : std::uint8_t { none, counter, kfunc };
[[nodiscard]] BpfRoute bpf_route(const ustack_status &status);

// What EACCES means from a request to read that task's memory or registers.
[[nodiscard]] std::unexpected<Error> tracing_forbidden(int tid);

// Whether this process has the capability, such as CAP_SYS_PTRACE, in its own user namespace.
[[nodiscard]] bool has_capability(unsigned capability);

// USTACK_SETUP_INTERPRETED if this process may ask for it, else 0.
[[nodiscard]] std::uint32_t interpreted_if_permitted();

} // namespace ustack::client
