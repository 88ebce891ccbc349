// SPDX-License-Identifier: GPL-2.0-only
// Asks ustack for a stack at one process's system call, and passes the answer on.
#include "syscall_stacks.h"

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <linux/bpf.h>

// The module's interface. libbpf finds the fields' offsets in the module's BTF.
#define BPF_USTACK_USER_ACTION 1
extern __s64 bpf_ustack_request(__u64 flags) __ksym;

struct ustack_image {
    __u32 id;
    __u32 build_id_size;
    __u32 path_size;
    const __u8 *build_id;
    const char *path;
} __attribute__((preserve_access_index));

struct ustack_stacktrace {
    unsigned int nr;
    unsigned int end;
    const struct ustack_frame *frames;
    unsigned long nr_images;
    const struct ustack_image *const *images;
} __attribute__((preserve_access_index));

const volatile struct settings settings;
__u64 lost;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 22);
} messages SEC(".maps");

// The tracepoint carries the answers to all BPF programs, so remember which are ours.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, __u8);
} cookies SEC(".maps");

// Too large for the stack. A program is never entered twice on one CPU.
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct message);
} scratch SEC(".maps");

SEC("tp_btf/sys_enter")
int BPF_PROG(request, void *registers, long number) {
    if (number != settings.system_call || bpf_get_current_pid_tgid() >> 32 != settings.pid)
        return 0;

    const __u8 wanted = 1;
    const __s64 cookie = bpf_ustack_request(BPF_USTACK_USER_ACTION);
    if (cookie < 0 || bpf_map_update_elem(&cookies, &cookie, &wanted, BPF_ANY))
        __sync_fetch_and_add(&lost, 1);
    return 0;
}

#define READ(destination, source) bpf_probe_read_kernel(&(destination), sizeof(destination), source)

struct answer {
    const struct ustack_stacktrace *trace;
    struct message *message;
    int failed;
};

// Ends the loop at the image that holds the message's frame.
static long copy_image(__u32 index, struct answer *answer) {
    struct message *message = answer->message;
    const struct ustack_image *image;
    const void *bytes;
    __u32 id;

    READ(image, &answer->trace->images[index]);
    READ(id, &image->id);
    if (id != message->frame.object)
        return 0;

    READ(message->build_id_size, &image->build_id_size);
    READ(bytes, &image->build_id);
    __u64 size = message->build_id_size;
    if (size <= sizeof message->build_id)
        bpf_probe_read_kernel(message->build_id, size, bytes);
    READ(bytes, &image->path);
    const long copied = bpf_probe_read_kernel_str(message->path, sizeof message->path, bytes);
    message->path_size = copied > 0 ? copied - 1 : 0;
    return 1;
}

static long send(struct message *message) {
    const __u64 size = __builtin_offsetof(struct message, path) + message->path_size % MAX_PATH;
    return bpf_ringbuf_output(&messages, message, size, 0);
}

static long send_frame(__u32 index, struct answer *answer) {
    struct message *message = answer->message;

    READ(message->frame, &answer->trace->frames[index]);
    message->build_id_size = message->path_size = 0;
    bpf_loop(answer->trace->nr_images, copy_image, answer, 0);
    answer->failed = send(message) != 0;
    return answer->failed;
}

SEC("tp_btf/ustack_deliver")
int BPF_PROG(deliver, __u64 cookie, const struct ustack_stacktrace *trace) {
    const __u32 zero = 0;
    const __u64 key = cookie;
    struct message *message = bpf_map_lookup_elem(&scratch, &zero);
    // The verifier takes any pointer from a module's tracepoint as possibly null.
    if (!trace || !message || bpf_map_delete_elem(&cookies, &key))
        return 0;

    struct answer answer = {trace, message, 0};
    message->cookie = cookie;
    message->end = trace->end;
    message->last = 0;
    bpf_loop(trace->nr, send_frame, &answer, 0);
    message->last = 1;
    message->path_size = 0;
    if (answer.failed || send(message))
        __sync_fetch_and_add(&lost, 1);
    return 0;
}

char LICENSE[] SEC("license") = "GPL";
