# SPDX-License-Identifier: GPL-2.0-only
if(NOT CMAKE_CROSSCOMPILING AND USTACK_ARCH STREQUAL x86_64)
    # libgcc_s comes first, or libunwind's _Unwind_Backtrace would stand in for libgcc's.
    ustack_host_benchmark(core USES tables LINK gcc_s PACKAGES benchmark libunwind)
    set_source_files_properties(unwinders.cpp workloads.cpp main.cpp PROPERTIES
        COMPILE_OPTIONS -fno-omit-frame-pointer)
endif()
