// SPDX-License-Identifier: GPL-2.0-only
// Without cgo, Go links the program itself. It makes one triggering system call.
package main

import "syscall"

func main() {
	syscall.RawSyscall(syscall.SYS_GETSID, 0, 0, 0)
}
