# SPDX-License-Identifier: GPL-2.0-only
ustack_guest_suite(module USES watch elf)

# Two builds of one size whose tables differ.
foreach(frame_size 256 512)
    set(library relay_${frame_size})
    add_library(${library} MODULE library/relay.c)
    target_compile_definitions(${library} PRIVATE FRAME_SIZE=${frame_size})
    target_compile_options(${library} PRIVATE -O2 -fomit-frame-pointer)
    target_link_options(${library} PRIVATE -nostartfiles LINKER:--build-id)
    set_target_properties(${library} PROPERTIES
        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${USTACK_STAGE}/programs/module)
    add_dependencies(guest_module ${library})
endforeach()
