// SPDX-License-Identifier: GPL-2.0-only
// deep_calls COUNT: calls getppid that often, with 32 frames on the stack.
#include <stdlib.h>
#include <unistd.h>

// getppid()'s own, main()'s, and three of the start-up code.
enum { frames = 32, other_frames = 5 };

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noipa)) static void descend(int depth, long count) {
    if (depth > 1)
        descend(depth - 1, count);
    else
        while (count-- > 0)
            getppid();
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    descend(frames - other_frames, strtol(argv[1], NULL, 10));
    return 0;
}
