# SPDX-License-Identifier: GPL-2.0-only
add_library(ustack_test_support STATIC)
ustack_fill_target(ustack_test_support USES base PACKAGES gtest_main gmock)
ustack_compile_as_one(ustack_test_support)
target_include_directories(ustack_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_precompile_headers(ustack_test_support PRIVATE test.hpp)
