# SPDX-License-Identifier: GPL-2.0-only
ustack_guest_benchmark(trace)

add_executable(deep_calls EXCLUDE_FROM_ALL programs/deep_calls.c)
target_compile_options(deep_calls PRIVATE -O2 -fomit-frame-pointer)
set_target_properties(deep_calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${USTACK_STAGE}/programs/bench)
add_dependencies(bench_trace deep_calls)
