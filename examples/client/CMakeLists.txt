# SPDX-License-Identifier: GPL-2.0-only
# Builds on its own against an installed ustack, and as a part of ustack's tree.
cmake_minimum_required(VERSION 3.28)
project(print-stacks CXX)

add_executable(print-stacks print_stacks.cpp)
if(PROJECT_IS_TOP_LEVEL)
    find_package(ustack REQUIRED)
    target_link_libraries(print-stacks PRIVATE ustack::client)
else()
    target_link_libraries(print-stacks PRIVATE ustack_client)
    set_target_properties(print-stacks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${USTACK_STAGE}/examples)
endif()
