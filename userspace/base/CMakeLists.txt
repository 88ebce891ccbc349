# SPDX-License-Identifier: GPL-2.0-only
ustack_library(base)
# Debian 13's standard library cannot escape strings yet. From its headers, fmt costs no dependency.
target_compile_definitions(ustack_base PRIVATE FMT_HEADER_ONLY)
