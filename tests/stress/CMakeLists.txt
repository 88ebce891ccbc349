# SPDX-License-Identifier: GPL-2.0-only
# The programs that tests/guest/stress traces.
set(folder ${USTACK_STAGE}/programs/stress)

add_executable(stress_workload)
ustack_fill_target(stress_workload)
target_compile_definitions(stress_workload PRIVATE _GNU_SOURCE)
target_compile_options(stress_workload PRIVATE
    -O2 -fomit-frame-pointer -fno-partial-inlining -Wa,--gsframe)
set_target_properties(stress_workload PROPERTIES
    OUTPUT_NAME workload RUNTIME_OUTPUT_DIRECTORY ${folder})

add_library(stress_costly MODULE library/costly.c)
target_compile_options(stress_costly PRIVATE -O2)
set_target_properties(stress_costly PROPERTIES
    PREFIX "" OUTPUT_NAME costly LIBRARY_OUTPUT_DIRECTORY ${folder})
add_dependencies(stress_workload stress_costly)

# Two file systems that differ in nothing but the contents of their one file.
foreach(size 256 512)
    add_custom_command(OUTPUT ${folder}/relay_${size}.erofs DEPENDS relay_${size} VERBATIM
        COMMAND install -D $<TARGET_FILE:relay_${size}> image_${size}/relay.so
        COMMAND mkdir -p ${folder}
        COMMAND mkfs.erofs --quiet -T0 -Uclear ${folder}/relay_${size}.erofs image_${size})
    target_sources(stress_workload PRIVATE ${folder}/relay_${size}.erofs)
endforeach()

if(USTACK_ARCH STREQUAL x86_64)
    add_executable(stress_compat compat.S)
    target_compile_options(stress_compat PRIVATE -m32)
    target_link_options(stress_compat PRIVATE -m32 -nostdlib -static)
    set_target_properties(stress_compat PROPERTIES
        OUTPUT_NAME compat RUNTIME_OUTPUT_DIRECTORY ${folder} POSITION_INDEPENDENT_CODE OFF)
    add_dependencies(stress_workload stress_compat)
endif()
