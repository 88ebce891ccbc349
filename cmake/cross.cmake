# SPDX-License-Identifier: GPL-2.0-only
# Picks Debian's compilers and multiarch libraries for -DUSTACK_ARCH=.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES USTACK_ARCH)
set(triplet ${USTACK_ARCH}-linux-gnu)
set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${triplet}-g++)
if(NOT USTACK_ARCH STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
    set(CMAKE_SYSTEM_NAME Linux)
    set(CMAKE_SYSTEM_PROCESSOR ${USTACK_ARCH})
    set(ENV{PKG_CONFIG_LIBDIR} /usr/lib/${triplet}/pkgconfig:/usr/share/pkgconfig)
endif()
