# SPDX-License-Identifier: GPL-2.0-only
ustack_host_suite(syscalls USES elf syscalls)

# A compiler for each byte order lays out the same types and values, and describes them in BTF.
foreach(arch x86_64 s390x)
    set(object ${USTACK_STAGE}/programs/syscall_types_${arch}.o)
    add_custom_command(OUTPUT ${object} DEPENDS specimen/types.c VERBATIM
        COMMAND mkdir -p ${USTACK_STAGE}/programs
        COMMAND ${arch}-linux-gnu-gcc -gbtf -c ${CMAKE_CURRENT_SOURCE_DIR}/specimen/types.c -o ${object})
    list(APPEND objects ${object})
endforeach()
add_custom_target(syscall_types DEPENDS ${objects})
add_dependencies(host_syscalls syscall_types)
