// SPDX-License-Identifier: GPL-2.0-only
// Loader start-up, lazy binding, the vDSO, a signal, a longjmp and an exception; for
// single-stepping.
#include "chain.h"

#include <csetjmp>
#include <csignal>
#include <ctime>

// See lazy.c.
extern "C" void through_bfd(), through_lld(), through_mold(), through_ibt();

namespace {

volatile std::sig_atomic_t events;
std::jmp_buf recovery;

struct Cleanup {
    ~Cleanup() { events = events + 1; }
};

REAL void handle(int) {
    events = events + 1;
}

REAL void jump_back() {
    std::longjmp(recovery, 1);
}

REAL void throw_number() {
    throw 1;
}

REAL void pass_through() {
    const Cleanup cleanup;
    throw_number();
}

} // namespace

int main() {
    through_bfd();
    through_lld();
    through_mold();
#ifdef __x86_64__
    through_ibt();
#endif
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    std::signal(SIGUSR1, handle);
    std::raise(SIGUSR1);
    if (setjmp(recovery) == 0)
        jump_back();
    try {
        pass_through();
    } catch (int) {
        events = events + 1;
    }
    return events == 3 ? 0 : 1;
}
