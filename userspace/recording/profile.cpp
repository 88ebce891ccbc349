// SPDX-License-Identifier: GPL-2.0-only
// What follows from a profile's tables and samples.
#include "recording/profile.hpp"

namespace ustack::recording {

std::string_view name(Missing missing) {
    switch (missing) {
    case Missing::nothing:
        return "nothing";
    case Missing::lost:
        return "lost";
    case Missing::refused:
        return "refused";
    case Missing::kernel_thread:
        return "kernel-thread";
    }
    return "unknown";
}

void Bases::select(Id layout) {
    if (layout == layout_)
        return;
    const std::vector<Layout> &layouts = profile_.layouts;
    for (Id id = std::exchange(layout_, layout); id != empty_layout; id = layouts[id].rest)
        bases_[layouts[id].object] = 0;
    for (Id id = layout; id != empty_layout; id = layouts[id].rest)
        bases_[layouts[id].object] = layouts[id].base;
}

// Seen from a PID namespace, every kernel thread has the id 0, so the name counts too.
bool is_in_idle_task(const Sample &sample, Unit unit, std::uint32_t pid, std::string_view comm) {
    return sample.missing == Missing::kernel_thread && unit == Unit::cpu_nanoseconds && pid == 0 &&
           comm.starts_with("swapper");
}

bool runs_softirqs(std::string_view kernel_symbol) {
    return kernel_symbol.starts_with("handle_softirqs") || kernel_symbol == "__do_softirq";
}

} // namespace ustack::recording
