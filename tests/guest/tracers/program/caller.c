// SPDX-License-Identifier: GPL-2.0-only
// caller DEPTH CALLS: calls getppid() CALLS times from DEPTH frames of descend().
#include <stdlib.h>
#include <unistd.h>

__attribute__((noipa)) static void descend(long depth, long calls) {
    if (depth > 1)
        descend(depth - 1, calls);
    else
        while (calls-- > 0)
            getppid();
    // No tail call.
    __asm__ volatile("");
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    descend(strtol(arguments[1], NULL, 10), strtol(arguments[2], NULL, 10));
    return 0;
}
