# SPDX-License-Identifier: GPL-2.0-only
ustack_host_suite(vm)
add_dependencies(host_vm syscall_stacks)
