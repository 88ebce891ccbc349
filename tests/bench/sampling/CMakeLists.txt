# SPDX-License-Identifier: GPL-2.0-only
ustack_guest_benchmark(sampling USES client elf)
set(folder ${USTACK_STAGE}/programs/bench)

function(sampled_program target)
    target_compile_options(${target} PRIVATE ${ARGN})
    set_target_properties(${target} PROPERTIES
        PREFIX "" RUNTIME_OUTPUT_DIRECTORY ${folder} LIBRARY_OUTPUT_DIRECTORY ${folder})
    add_dependencies(bench_sampling ${target})
endfunction()

add_executable(spin EXCLUDE_FROM_ALL programs/spin.c)
sampled_program(spin -O2 -fomit-frame-pointer -Wa,--gsframe)
add_executable(spin_fp EXCLUDE_FROM_ALL programs/spin.c)
sampled_program(spin_fp -O2 $<IF:$<STREQUAL:${USTACK_ARCH},s390x>,-mbackchain,-fno-omit-frame-pointer>)

foreach(megabytes 0 1 100)
    add_library(text_${megabytes} MODULE EXCLUDE_FROM_ALL programs/filler.S programs/relay.c)
    sampled_program(text_${megabytes} -O2 -DMEGABYTES=${megabytes})
endforeach()

configure_file(programs/work.py ${folder}/work.py COPYONLY)
