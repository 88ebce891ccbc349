# SPDX-License-Identifier: GPL-2.0-only
if(NOT CMAKE_CROSSCOMPILING)
    ustack_host_benchmark(report USES recording)
endif()
