# SPDX-License-Identifier: GPL-2.0-only
ustack_host_suite(symbols USES symbols recording)
add_dependencies(host_symbols ustack)
