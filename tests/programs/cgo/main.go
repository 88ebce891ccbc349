// SPDX-License-Identifier: GPL-2.0-only
// Go calls C, which makes the triggering system call two frames down.
package main

/*
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noipa)) static long c_inner(void) { return syscall(SYS_getsid, 0) + 1; }
__attribute__((noipa)) static long c_outer(void) { return c_inner() + 1; }
*/
import "C"

func main() {
	C.c_outer()
}
