# SPDX-License-Identifier: GPL-2.0-only
ustack_guest_suite(output)
add_dependencies(guest_output ustack)
