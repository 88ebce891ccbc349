# SPDX-License-Identifier: GPL-2.0-only
# Duktape, a JavaScript engine, as a real program with SFrame tables and no frame pointers.
set(duktape /usr/share/duktape)
add_executable(duktape EXCLUDE_FROM_ALL duktape_main.c ${duktape}/duktape.c)
target_include_directories(duktape SYSTEM PRIVATE ${duktape})
target_compile_options(duktape PRIVATE -O2 -fomit-frame-pointer -Wa,--gsframe)
target_link_libraries(duktape PRIVATE m)
if(USTACK_BINUTILS)
    target_compile_options(duktape PRIVATE -B${USTACK_BINUTILS})
    target_link_options(duktape PRIVATE -B${USTACK_BINUTILS})
endif()
