// SPDX-License-Identifier: GPL-2.0-only
// Asks ustack for a stack at one process's system call, and passes the answer on.
#include "syscall_stacks.h"

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <linux/bpf.h>

// The module's interface. libbpf finds the fields' offsets in the module's BTF.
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

// For each CPU, a counter of the PMU ustack_request.
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} counters SEC(".maps");

static __always_inline int is_wanted(long number) {
    return number == settings.system_call && bpf_get_current_pid_tgid() >> 32 == settings.pid;
}

static __always_inline void remember(__s64 cookie) {
    const __u8 wanted = 1;
    if (cookie < 0 || bpf_map_update_elem(&cookies, &cookie, &wanted, BPF_ANY))
        __sync_fetch_and_add(&lost, 1);
}

SEC("?tp_btf/sys_enter")
int BPF_PROG(request, void *registers, long number) {
    if (is_wanted(number))
        remember(bpf_ustack_request(BPF_USTACK_USER_ACTION));
    return 0;
}

// The same for a kernel without a JIT, which cannot call a kfunc.
SEC("?tp_btf/sys_enter")
int BPF_PROG(request_by_counter, void *registers, long number) {
    if (is_wanted(number))
        remember((__s64)bpf_perf_event_read(&counters, BPF_F_CURRENT_CPU));
    return 0;
}

#define READ(destination, source) bpf_probe_read_kernel(&(destination), sizeof(destination), source)

static __always_inline long send_image(struct message *message,
                                       const struct ustack_image *const *entry) {
    const struct ustack_image *image;
    const void *bytes;

    message->is_stack = 0;
    READ(image, entry);
    READ(message->image.id, &image->id);
    READ(message->image.build_id_size, &image->build_id_size);
    READ(bytes, &image->build_id);
    const __u64 size = message->image.build_id_size;
    if (size > USTACK_BUILD_ID_SIZE || bpf_probe_read_kernel(message->image.build_id, size, bytes))
        return -1;
    READ(bytes, &image->path);
    const long copied = bpf_probe_read_kernel_str(message->image.path, MAX_PATH, bytes);
    if (copied < 0)
        return copied;
    return bpf_ringbuf_output(&messages, message, offsetof(struct message, image.path) + copied, 0);
}

static __always_inline long send_stack(struct message *message,
                                       const struct ustack_stacktrace *trace) {
    if (trace->nr_images > MAX_IMAGES)
        return -1;
    for (__u32 i = 0; i < MAX_IMAGES && i < trace->nr_images; i++)
        if (send_image(message, &trace->images[i]))
            return -1;

    const __u64 count = trace->nr;
    __u64 size = count * sizeof(struct ustack_frame);
    // Older verifiers know the bound only if this very register is tested.
    barrier_var(size);
    if (size > sizeof message->stack.frames)
        return -1;
    message->is_stack = 1;
    message->stack.end = trace->end;
    message->stack.nr_frames = count;
    if (bpf_probe_read_kernel(message->stack.frames, size, trace->frames))
        return -1;
    return bpf_ringbuf_output(&messages, message, offsetof(struct message, stack.frames) + size, 0);
}

SEC("tp_btf/ustack_deliver")
int BPF_PROG(deliver, __u64 cookie, const struct ustack_stacktrace *trace) {
    const __u32 zero = 0;
    const __u64 key = cookie;
    struct message *message = bpf_map_lookup_elem(&scratch, &zero);
    // The verifier takes any pointer from a module's tracepoint as possibly null.
    if (!trace || !message || bpf_map_delete_elem(&cookies, &key))
        return 0;

    message->cookie = cookie;
    if (send_stack(message, trace))
        __sync_fetch_and_add(&lost, 1);
    return 0;
}

char LICENSE[] SEC("license") = "GPL";
