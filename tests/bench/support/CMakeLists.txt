# SPDX-License-Identifier: GPL-2.0-only
add_library(ustack_bench_support STATIC EXCLUDE_FROM_ALL)
ustack_fill_target(ustack_bench_support USES base LINK ustack_test_support)
