# SPDX-License-Identifier: GPL-2.0-only
ustack_guest_suite(tracers USES client)

add_executable(tracers_caller program/caller.c)
target_compile_options(tracers_caller PRIVATE -O2 -fomit-frame-pointer)
set_target_properties(tracers_caller PROPERTIES
    OUTPUT_NAME caller RUNTIME_OUTPUT_DIRECTORY ${USTACK_STAGE}/programs/tracers)
add_dependencies(guest_tracers tracers_caller syscall_stacks)

# The recipe under test is the one in the manual.
set(manual ${PROJECT_SOURCE_DIR}/docs/kernel-consumers.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} page)
string(REGEX MATCH "run this block. -->\n```sh\n([^`]*)" block "${page}")
file(WRITE ${USTACK_STAGE}/programs/tracers/recipe "${CMAKE_MATCH_1}")
