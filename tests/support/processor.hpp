// SPDX-License-Identifier: GPL-2.0-only
// Keeping a test, and what it starts, on one processor.
#pragma once

#include <sched.h>

namespace ustack::test {

class OnOneProcessor {
public:
    explicit OnOneProcessor(int cpu = sched_getcpu()) {
        sched_getaffinity(0, sizeof allowed_, &allowed_);
        cpu_set_t one{};
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    OnOneProcessor(const OnOneProcessor &) = delete;
    OnOneProcessor &operator=(const OnOneProcessor &) = delete;
    ~OnOneProcessor() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

private:
    cpu_set_t allowed_{};
};

} // namespace ustack::test
