# SPDX-License-Identifier: GPL-2.0-only
ustack_library(report USES base ftrace recording symbols PACKAGES zlib)

# The page's parts become string constants in page.hpp.
foreach(part html css js)
    file(READ page/flame_graph.${part} page_${part})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/flame_graph.${part})
endforeach()
configure_file(page/page.hpp.in generated/page.hpp @ONLY)
target_include_directories(ustack_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
