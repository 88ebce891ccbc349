// SPDX-License-Identifier: GPL-2.0-only
// Keeps calling a function that has no CFI and, once stripped, no symbol. It lies among megabytes
// of other code, as in OpenSSL.
#include <time.h>

#if defined(__s390x__)
#define RETURN "br %r14"
#else
#define RETURN "ret"
#endif

void leaf(void);
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".skip 2 << 20\n"
        "leaf:\n"
        ".rept 8\n"
        "nop\n"
        ".endr\n" RETURN "\n"
        ".popsection");

int main(void) {
    while (clock() < CLOCKS_PER_SEC / 4) {
        for (int i = 0; i < 100000; i++)
            leaf();
    }
    return 0;
}
