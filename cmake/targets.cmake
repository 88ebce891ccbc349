# SPDX-License-Identifier: GPL-2.0-only
# The kinds of target in this tree. Each takes the sources of its own folder.
#
# Includes are spelled from the root of their layer: "base/error.hpp",
# "uapi/ustack.h", "core/rule.h", "support/process.hpp".

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# What a guest sees at /opt/ustack.
set(USTACK_STAGE ${PROJECT_BINARY_DIR}/stage)

add_library(ustack_options INTERFACE)
target_include_directories(ustack_options INTERFACE
    ${PROJECT_SOURCE_DIR}/userspace ${PROJECT_SOURCE_DIR}/kmod)
target_compile_options(ustack_options INTERFACE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${USTACK_WERROR}>:-Werror>)
target_link_options(ustack_options INTERFACE LINKER:--as-needed)

function(ustack_add_subdirectories parent)
    file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
    foreach(list IN LISTS lists)
        cmake_path(GET list PARENT_PATH folder)
        add_subdirectory(${folder})
    endforeach()
endfunction()

# USES names our own libraries by folder, PACKAGES pkg-config modules, LINK anything else.
function(ustack_fill_target target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PACKAGES;LINK")
    file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
    target_sources(${target} PRIVATE ${sources})
    list(TRANSFORM arg_USES PREPEND ustack_)
    target_link_libraries(${target} PUBLIC ustack_options ${arg_USES} ${arg_LINK})
    foreach(package IN LISTS arg_PACKAGES)
        pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${package})
        target_link_libraries(${target} PUBLIC PkgConfig::${package})
    endforeach()
endfunction()

# Most of a C++ file's compile time goes to the templates that its neighbours instantiate too,
# std::format above all, so a folder compiles as one unit. Its files' private names must differ.
function(ustack_compile_as_one target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${USTACK_UNITY} UNITY_BUILD_BATCH_SIZE 0)
    # GCC takes an included file for a header, whose classes cannot have members of private types.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
    file(GLOB c_sources *.c)
    set_source_files_properties(${c_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# The static library ustack_NAME.
function(ustack_library name)
    add_library(ustack_${name} STATIC)
    ustack_fill_target(ustack_${name} ${ARGN})
    ustack_compile_as_one(ustack_${name})
    # Under emulation and in benchmarks the product's own speed counts.
    if(NOT CMAKE_BUILD_TYPE)
        target_compile_options(ustack_${name} PRIVATE -O2 -g1)
    endif()
endfunction()

# Suites compile unoptimised and share one precompiled header, to build quickly.
function(ustack_suite target folder)
    add_executable(${target})
    ustack_fill_target(${target} ${ARGN})
    ustack_compile_as_one(${target})
    target_link_libraries(${target} PRIVATE ustack_test_support)
    target_precompile_headers(${target} REUSE_FROM ustack_test_support)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
    # The precompiled header was built with -fPIC, not -fPIE.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
endfunction()

# host_NAME, which runs in the build root.
function(ustack_host_suite name)
    ustack_suite(host_${name} ${PROJECT_BINARY_DIR}/host ${ARGN})
endfunction()

# guest_NAME, which runs in each guest.
function(ustack_guest_suite name)
    ustack_suite(guest_${name} ${USTACK_STAGE}/tests ${ARGN})
endfunction()

# `make bench` builds this target, and runs whatever it puts in the two bench folders.
add_custom_target(benchmarks)

function(ustack_benchmark name folder)
    add_executable(bench_${name} EXCLUDE_FROM_ALL)
    ustack_fill_target(bench_${name} ${ARGN})
    target_link_libraries(bench_${name} PRIVATE ustack_bench_support)
    target_compile_options(bench_${name} PRIVATE -O2)
    set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
    add_dependencies(benchmarks bench_${name})
endfunction()

# bench_NAME, which runs natively. Call it only where CMAKE_CROSSCOMPILING is false.
function(ustack_host_benchmark name)
    ustack_benchmark(${name} ${PROJECT_BINARY_DIR}/bench ${ARGN})
endfunction()

# bench_NAME, which runs in each guest, where a nanosecond is an instruction.
function(ustack_guest_benchmark name)
    ustack_benchmark(${name} ${USTACK_STAGE}/bench ${ARGN})
endfunction()
