// SPDX-License-Identifier: GPL-2.0-only
// What the BPF programs send to their loader.
#pragma once

#include "uapi/ustack.h"

enum { MAX_PATH = 4096 };

// One for each frame, then one with `last` set. Only `path_size` bytes of the path are sent.
struct message {
    __u64 cookie;
    __u32 last;
    __u32 end;
    struct ustack_frame frame;
    __u32 build_id_size;
    __u32 path_size;
    __u8 build_id[USTACK_BUILD_ID_SIZE];
    char path[MAX_PATH];
};

struct settings {
    __u32 pid;
    __u32 system_call;
};
