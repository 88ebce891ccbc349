# SPDX-License-Identifier: GPL-2.0-only
ustack_host_suite(manual)
add_dependencies(host_manual program_realigned)
