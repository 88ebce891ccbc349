// SPDX-License-Identifier: GPL-2.0-only
// Handlers, plain and with SA_SIGINFO, of traps at a function's last instruction and of calls
// through wild pointers. Usage: traps at_end|wild
#include "chain.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>

struct trap {
    const char *name;
    void (*function)(long zero);
    long signal;
};

// In machine/traps.S.
extern const struct trap traps[];

static long not_code[2];
static const struct trap wild_calls[] = {{"null", NULL, SIGSEGV},
                                         {"unmapped", (void (*)(long))0x1230, SIGSEGV},
                                         {"data", (void (*)(long))not_code, SIGSEGV},
                                         {NULL, NULL, 0}};

static const struct chain *interrupted;
static const char *scenario;
static sigjmp_buf recovery;

// Above the trampoline come the function that trapped, and then run().
REAL static void handle(int signal) {
    const struct chain trapping = {NULL, "?", interrupted};
    FRAME(&trapping);
    if (scenario)
        probe(scenario, &here);
    siglongjmp(recovery, signal);
}

REAL static void run(const struct trap *trap, int flags, const struct chain *up) {
    FRAME(up);
    // Single-stepping raises SIGTRAP too, and one that is blocked loses its handler.
    const struct sigaction action = {.sa_handler = handle, .sa_flags = SA_NODEFER | flags};
    sigaction((int)trap->signal, &action, NULL);
    interrupted = &here;
    if (sigsetjmp(recovery, 0) == 0)
        trap->function(0);
    interrupted = NULL;
}

// With a second argument it announces nothing, which saves steps.
int main(int argc, char **argv) {
    FIRST_FRAME();
    require(argc >= 2, "usage");
    for (const struct trap *trap = strcmp(argv[1], "wild") == 0 ? wild_calls : traps; trap->name;
         ++trap) {
        scenario = argc == 2 ? trap->name : NULL;
        run(trap, 0, &here);
        run(trap, SA_SIGINFO, &here);
    }
    return 0;
}
