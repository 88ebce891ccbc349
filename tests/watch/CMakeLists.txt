# SPDX-License-Identifier: GPL-2.0-only
add_library(ustack_watch STATIC)
ustack_fill_target(ustack_watch USES client test_support)
target_include_directories(ustack_watch PUBLIC .)
target_precompile_headers(ustack_watch REUSE_FROM ustack_test_support)
