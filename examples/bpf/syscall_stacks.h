// SPDX-License-Identifier: GPL-2.0-only
// What the BPF programs send to their loader.
#pragma once

#include "uapi/ustack.h"

enum { BPF_USTACK_USER_ACTION = 1 };
enum { MAX_PATH = 4096, MAX_IMAGES = 128 };

// A stack is one message for each file that its frames lie in, then one with the frames. Each is
// sent only as far as it is filled.
struct message {
    __u64 cookie;
    __u32 is_stack;
    union {
        struct {
            __u32 id;
            __u32 build_id_size;
            __u8 build_id[USTACK_BUILD_ID_SIZE];
            char path[MAX_PATH];
        } image;
        struct {
            __u32 end;
            __u32 nr_frames;
            struct ustack_frame frames[USTACK_DEFAULT_DEPTH];
        } stack;
    };
};

struct settings {
    __u32 pid;
    __u32 system_call;
};
