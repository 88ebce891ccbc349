# SPDX-License-Identifier: GPL-2.0-only
ustack_host_suite(abi USES base)
add_dependencies(host_abi ustack)
