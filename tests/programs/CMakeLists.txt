# SPDX-License-Identifier: GPL-2.0-only
# The programs that guest tests unwind, in stage/programs. The target `programs` builds them all.
# Those of `ustack selftest` are built from the same sources, in scenarios.cmake.

add_custom_target(programs)
set(folder ${USTACK_STAGE}/programs)
# Each target says for itself whether it is position-independent.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
# A scenario is the shape that its flags give it, so the user's and a distribution's stay out.
string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
foreach(tool C CXX ASM EXE_LINKER SHARED_LINKER)
    set(CMAKE_${tool}_FLAGS "")
    set(CMAKE_${tool}_FLAGS_${type} "")
endforeach()

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
add_compile_options(-Wall -Wextra $<$<BOOL:${USTACK_WERROR}>:-Werror>
    # Some of the assembly is there because SFrame cannot describe it, and gas says so.
    $<$<COMPILE_LANGUAGE:ASM>:-Wa,--no-warn>)
add_link_options(LINKER:--build-id)
if(USTACK_BINUTILS)
    add_compile_options(-B${USTACK_BINUTILS})
    add_link_options(-B${USTACK_BINUTILS})
endif()

set(with_fp -fno-omit-frame-pointer)
set(with_nofp -fomit-frame-pointer)
if(USTACK_ARCH STREQUAL "s390x")
    list(APPEND with_fp -mbackchain)
elseif(USTACK_ARCH STREQUAL "aarch64")
    add_compile_options($<$<NOT:$<COMPILE_LANGUAGE:ASM>>:-mbranch-protection=pac-ret>)
endif()

include(scenarios.cmake)
if(NOT USTACK_TESTS)
    return()
endif()

add_library(program_chain STATIC chain.c probe.c)
target_compile_options(program_chain PRIVATE -O2 -Wa,--gsframe -fPIC)

# program(NAME SOURCES... [SHARED] [COMPILE flags...] [LINK flags or targets...]), by default at -O2.
function(program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED" "" "COMPILE;LINK")
    set(target program_${name})
    if(arg_SHARED)
        add_library(${target} SHARED ${arg_UNPARSED_ARGUMENTS})
    else()
        add_executable(${target} ${arg_UNPARSED_ARGUMENTS})
    endif()
    target_include_directories(${target} PRIVATE .)
    target_compile_options(${target} PRIVATE -O2 -Wa,--gsframe ${arg_COMPILE})
    target_link_libraries(${target} PRIVATE ${arg_LINK} program_chain)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
        RUNTIME_OUTPUT_DIRECTORY ${folder} LIBRARY_OUTPUT_DIRECTORY ${folder})
    add_dependencies(programs ${target})
endfunction()

# calls_LANGUAGE_OPTIMISATION_FRAMES_LINKING
set(calls_in_c calls.c)
set(calls_in_cxx ${CMAKE_CURRENT_BINARY_DIR}/calls.cpp)
configure_file(calls.c ${calls_in_cxx} COPYONLY)
foreach(language c cxx)
    foreach(level O0 O2)
        foreach(frames fp nofp)
            set(name calls_${language}_${level}_${frames})
            set(source ${calls_in_${language}})
            set(flags -${level} ${with_${frames}})
            program(${name}_pie ${source} COMPILE ${flags} -fPIE LINK -pie)
            program(${name}_nopie ${source} COMPILE ${flags} -fno-PIE LINK -no-pie)
            program(lib${name} ${source} SHARED COMPILE ${flags})
            program(${name}_shared empty.c LINK program_lib${name})
        endforeach()
    endforeach()
endforeach()
program(calls_static calls.c COMPILE -DSTATIC LINK -static)
program(calls_static_pie calls.c COMPILE -DSTATIC -fPIE LINK -static-pie)

program(plugin plugin.c SHARED COMPILE -DFRAME_SIZE=200)
program(plugin_other plugin.c SHARED COMPILE -DFRAME_SIZE=328)

set(bare -nostdlib)
program(lazy_callee lazy.c SHARED LINK ${bare})
function(lazy_caller name)
    program(lazy_${name} lazy.c SHARED COMPILE -DCALLER=through_${name}
        LINK ${bare} -Wl,-z,lazy ${ARGN} program_lazy_callee)
    set(lazy_callers ${lazy_callers} program_lazy_${name} PARENT_SCOPE)
endfunction()
lazy_caller(bfd)
# A cross compiler looks for ld.NAME only among its own tools.
add_link_options(-B${CMAKE_CURRENT_BINARY_DIR})
foreach(linker lld mold)
    find_program(USTACK_LINKER_${linker} ld.${linker} REQUIRED)
    file(CREATE_LINK ${USTACK_LINKER_${linker}} ${CMAKE_CURRENT_BINARY_DIR}/ld.${linker} SYMBOLIC)
    set(use -fuse-ld=${linker})
    program(calls_${linker} calls.c LINK ${use})
    program(plugin_${linker} plugin.c SHARED COMPILE -DFRAME_SIZE=200 LINK ${use})
    lazy_caller(${linker} ${use})
endforeach()

program(misdescribed misdescribed.c machine/start.S machine/${USTACK_ARCH}.S LINK ${bare} -static)
program(false_cfi misdescribed.c machine/start.S machine/${USTACK_ARCH}.S COMPILE -DFALSE_CFI
    LINK ${bare} -static)
program(coroutines coroutines.c machine/switch.S machine/start.S LINK ${bare} -static)
if(NOT USTACK_ARCH STREQUAL "aarch64")
    program(thunks thunks.c machine/start.S COMPILE -mindirect-branch=thunk -mfunction-return=thunk
        LINK ${bare} -static)
endif()
program(realigned realigned.c machine/start.S LINK ${bare} -static)
if(USTACK_ARCH STREQUAL "x86_64")
    program(realigned_forced realigned.c machine/start.S COMPILE -mstackrealign LINK ${bare} -static)
    lazy_caller(ibt -Wl,-z,ibtplt)
endif()

program(noreturn noreturn.c COMPILE ${in_source_order})
program(large large.c)
program(unnamed_leaf unnamed_leaf.c LINK -s)
program(signals signals.c machine/${USTACK_ARCH}.S)
program(traps traps.c machine/traps.S LINK -Wl,-z,now)
program(shapes shapes.c machine/${USTACK_ARCH}.S)
program(departures departures.c)
program(destructors destructors.c)
program(mappings mappings.c)
program(probed probed.c)
program(clock clock.c)
# Not a PIE, so that steps also cross a PLT without a header. Wrapped, the weak calls that have libgcc
# scan every FDE at start-up are left out; they take ten times the steps of all the rest.
program(clocks clocks.c LINK -static -Wl,--wrap=__register_frame_info,--wrap=__deregister_frame_info)
program(family family.c COMPILE -fPIE LINK -static-pie)
program(tour tour.cpp LINK -static-libstdc++ -static-libgcc -Wl,-z,lazy,--as-needed ${lazy_callers}
    ffi)
program(loader loader.c machine/start.S LINK ${bare} program_lazy_bfd)
program(throwing throwing.cpp)

set(go_arch_x86_64 amd64)
set(go_arch_s390x s390x)
set(go_arch_aarch64 arm64)
# go_program(NAME SOURCE CGO FLAGS...). They share the runtime, so each waits for the one before.
function(go_program name source cgo)
    file(GLOB sources ${source}/*.go)
    add_custom_command(OUTPUT ${folder}/${name} DEPENDS ${sources} VERBATIM
        COMMAND ${CMAKE_COMMAND} -E env GOARCH=${go_arch_${USTACK_ARCH}} CGO_ENABLED=${cgo}
            CC=${CMAKE_C_COMPILER} GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache
            go build ${ARGN} -o ${folder}/${name} ${sources})
    add_custom_target(program_${name} DEPENDS ${folder}/${name})
    add_dependencies(programs program_${name})
    if(last_go_program)
        add_dependencies(program_${name} ${last_go_program})
    endif()
    set(last_go_program program_${name} PARENT_SCOPE)
endfunction()
go_program(goroutines goroutines 1 "-ldflags=-s -w")
go_program(pure_go pure_go 0 -ldflags=-w)

set(only_debug_frame -g -fno-asynchronous-unwind-tables -fno-unwind-tables -ffunction-sections)
program(calls_debug_frame calls.c COMPILE ${only_debug_frame} -Wa,--gsframe=no LINK -Wl,--gc-sections)

set(without_cfi -fno-asynchronous-unwind-tables -fno-unwind-tables -Wa,--gsframe=no)
program(calls_fp_only calls.c COMPILE ${without_cfi} ${with_fp})

program(archived archived.c)
program(archived_library archived.c SHARED COMPILE -DLIBRARY -fno-stack-protector
    LINK ${bare} -Wl,--entry=in_archive,-z,separate-code)

set(musl_sources musl.c chain.c probe.c)
set(musl_dynamic -s)
set(musl_static -static)
foreach(linking dynamic static)
    add_custom_command(OUTPUT ${folder}/musl_${linking} DEPENDS ${musl_sources} chain.h VERBATIM
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND ${CMAKE_C_COMPILER} -specs /usr/lib/${USTACK_ARCH}-linux-musl/musl-gcc.specs -O2
            -D_GNU_SOURCE -Wl,--build-id,--export-dynamic ${musl_${linking}} ${musl_sources}
            -o ${folder}/musl_${linking})
    add_custom_target(program_musl_${linking} DEPENDS ${folder}/musl_${linking})
    add_dependencies(programs program_musl_${linking})
endforeach()
