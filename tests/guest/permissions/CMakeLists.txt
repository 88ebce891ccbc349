# SPDX-License-Identifier: GPL-2.0-only
ustack_guest_suite(permissions USES watch elf)
add_dependencies(guest_permissions relay_256 relay_512)
