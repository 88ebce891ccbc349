# SPDX-License-Identifier: GPL-2.0-only
ustack_guest_suite(trace)
add_dependencies(guest_trace ustack program_departures program_calls_c_O2_nofp_pie)

foreach(name common scenarios)
    add_executable(traced_${name} programs/${name}.c)
    target_compile_definitions(traced_${name} PRIVATE _GNU_SOURCE)
    target_compile_options(traced_${name} PRIVATE -O2 -fomit-frame-pointer)
    target_include_directories(traced_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/programs)
    target_link_libraries(traced_${name} PRIVATE ustack_options program_chain)
    set_target_properties(traced_${name} PROPERTIES OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${USTACK_STAGE}/programs/trace)
    add_dependencies(guest_trace traced_${name})
endforeach()
