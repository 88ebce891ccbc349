// SPDX-License-Identifier: GPL-2.0-only
// Tells the user how a recording is going, on standard error.
#include "record/meter.hpp"

#include "base/text.hpp"

#include <cstdio>
#include <unistd.h>

namespace ustack::record {
namespace {

std::uint64_t lost(const Tally &tally, const recording::Profile &profile) {
    return profile.progress.lost_events + tally.without_stack;
}

std::string figures(const Tally &tally, const recording::Profile &profile) {
    const std::uint64_t tenths = (profile.progress.time - profile.info.start_time) / 100'000'000;
    std::string line = text("{} samples in {}.{} s", tally.samples, tenths / 10, tenths % 10);
    if (tally.samples > 0) {
        // Rounded down, so that 100% means all.
        const std::uint64_t permille = 1000 * (tally.samples - tally.cut) / tally.samples;
        line += text(", {}.{}% complete", permille / 10, permille % 10);
    }
    line += text(", {} lost", lost(tally, profile));
    return tally.idle > 0 ? line + text(", and {} idle", tally.idle) : line;
}

} // namespace

Meter::Meter(bool quiet) : quiet_(quiet) {}

void Meter::show(const Tally &tally, const recording::Profile &profile) {
    // Only on a terminal, and not from the background.
    if (quiet_ || !isatty(STDERR_FILENO))
        return;
    if (const pid_t foreground = tcgetpgrp(STDERR_FILENO);
        foreground > 0 && foreground != getpgrp())
        return;
    // The cursor goes back to the margin, so the command's own lines start there.
    (void)std::fputs(text("\rustack: {}\033[K\r", figures(tally, profile)).c_str(), stderr);
    shown_ = true;
}

void Meter::clear() {
    if (std::exchange(shown_, false))
        (void)std::fputs("\r\033[K", stderr);
}

void Meter::summarize(const Tally &tally, const recording::Profile &profile,
                      const std::string &path, std::uint64_t bytes) {
    clear();
    if (!quiet_)
        complain(text("{}; wrote {} bytes to {}", figures(tally, profile), bytes, path));
    if (lost(tally, profile) > 0)
        complain(text("warning: lost {} samples, and the user stacks of {} more; sample less often "
                      "or raise --ring-size",
                      profile.progress.lost_events, tally.without_stack));
    if (profile.progress.throttled > 0)
        complain(text("warning: the kernel throttled sampling {} times; sample less often",
                      profile.progress.throttled));
}

} // namespace ustack::record
