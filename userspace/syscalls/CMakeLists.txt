# SPDX-License-Identifier: GPL-2.0-only
ustack_library(syscalls USES base PACKAGES libbpf)
target_sources(ustack_syscalls PRIVATE names/file.cpp names/network.cpp names/process.cpp)
# The table's short words would hide other files' names.
set_source_files_properties(call_hints.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The calls' numbers are fixed by the ABI, and the running kernel does not list them.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9]+" numbers "${macros}")
list(FILTER numbers EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall) ")
list(SORT numbers)
list(TRANSFORM numbers REPLACE "__NR_([a-z0-9_]+) ([0-9]+)" "{\"\\1\", \\2},\n")
list(JOIN numbers "" numbers)
file(CONFIGURE OUTPUT call_numbers.inc CONTENT "${numbers}")
target_include_directories(ustack_syscalls PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
