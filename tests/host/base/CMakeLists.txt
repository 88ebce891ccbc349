# SPDX-License-Identifier: GPL-2.0-only
ustack_host_suite(base USES base)
add_dependencies(host_base ustack)
