// SPDX-License-Identifier: GPL-2.0-only
// Makes the triggering system call in a function that has no CFI and, once stripped, no symbol. It
// lies among megabytes of other code, as in OpenSSL.
#include <sys/syscall.h>

#define QUOTED(text) #text
#define EXPANDED(macro) QUOTED(macro)

#if defined(__x86_64__)
#define BODY "mov $" EXPANDED(SYS_getsid) ", %eax; syscall; ret"
#elif defined(__s390x__)
#define BODY "svc " EXPANDED(SYS_getsid) "; br %r14"
#else
#define BODY "mov x8, " EXPANDED(SYS_getsid) "; svc 0; ret"
#endif

void leaf(int pid);
__asm__(".pushsection .text; .balign 16; .skip 2 << 20; leaf: " BODY "; .popsection");

int main(void) {
    leaf(0);
    return 0;
}
