# SPDX-License-Identifier: GPL-2.0-only
pkg_check_modules(libbpf REQUIRED QUIET IMPORTED_TARGET GLOBAL libbpf)
find_program(USTACK_CLANG clang REQUIRED)

set(programs ${USTACK_STAGE}/examples/syscall_stacks.bpf.o)
set(byte_order $<IF:$<STREQUAL:${CMAKE_C_BYTE_ORDER},BIG_ENDIAN>,eb,el>)
list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE system_headers)
file(MAKE_DIRECTORY ${USTACK_STAGE}/examples)
add_custom_command(OUTPUT ${programs}
    COMMAND ${USTACK_CLANG} --target=bpf${byte_order} -O2 -g -Wall -Werror ${system_headers}
        -I${PROJECT_SOURCE_DIR}/kmod -c ${CMAKE_CURRENT_SOURCE_DIR}/syscall_stacks.bpf.c
        -o ${programs}
    DEPENDS syscall_stacks.bpf.c syscall_stacks.h ${PROJECT_SOURCE_DIR}/kmod/uapi/ustack.h
    VERBATIM)
add_custom_target(syscall_stacks_programs DEPENDS ${programs})

add_executable(syscall_stacks syscall_stacks.cpp)
add_dependencies(syscall_stacks syscall_stacks_programs)
target_link_libraries(syscall_stacks PRIVATE ustack_client PkgConfig::libbpf)
set_target_properties(syscall_stacks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${USTACK_STAGE}/examples)
