// SPDX-License-Identifier: GPL-2.0-only
// What all writers share.
#include "trace/writer.hpp"

#include "base/append.hpp"

namespace ustack::trace {

void TracedCall::append_name(std::string &out) const {
    if (!call->name.empty()) {
        out += call->name;
        return;
    }
    out += (record.flags & USTACK_CALL_COMPAT) ? "syscall32_" : "syscall_";
    append_decimal(out, static_cast<std::uint32_t>(record.nr));
}

} // namespace ustack::trace
