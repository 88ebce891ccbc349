// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whole user stacks without frame pointers: setting the module up and taking it down.
 *
 * The module's locks, outermost first. No two on one line are held together.
 *
 *   session->triggers_lock, ustack_ftrace_lock
 *     counters_lock (base/cpu_counter.c), a followed task's cred_guard_mutex
 *       the mutexes of perf and of tracepoints
 *         streams_lock (consumers/perf), registration_lock (consumers/bpf)
 *           consumers_lock (request/deferred.c), session->holds_lock
 *             an mmap or VMA lock, which a walk only ever trylocks
 *               files->lock, objects_lock, pool_lock, cold_reads_lock, a call
 *               buffer's lock: spinlocks, which sleep on a real-time kernel
 *                 threads->lock, shard->lock, reserve_lock, a task's pi_lock, the
 *                 buckets of allocator calls and blocks: these never sleep
 *
 * A request takes no lock. Callbacks run inside the objects' SRCU read section.
 * ustack_deferred_cancel() waits for them, perhaps with mutexes held, so they
 * take none that is listed above holds_lock.
 */
#include <linux/module.h>

#include "base/cpu_counter.h"
#include "base/reserve.h"
#include "base/sysfs.h"
#include "compat/compat.h"
#include "compat/perf.h"
#include "compat/task_work.h"
#include "compat/vma_lock.h"
#include "consumers/bpf/counter.h"
#include "consumers/bpf/kfunc.h"
#include "consumers/device/device.h"
#include "consumers/ftrace/control.h"
#include "consumers/perf/pmu.h"
#include "consumers/syscalls/tracer.h"
#include "objects/object.h"
#include "objects/page_reader.h"
#include "objects/special.h"
#include "request/capture.h"
#include "request/slot.h"
#include "walk/pool.h"

#define HAS_BPF	(IS_ENABLED(CONFIG_BPF_EVENTS) && IS_ENABLED(CONFIG_DEBUG_INFO_BTF_MODULES))

static u64 what_is_lacking(void)
{
	return (__is_defined(USTACK_HAVE_VMA_LOCKS) ? 0 : USTACK_LACKS_VMA_LOCKS) |
	       (__is_defined(USTACK_HAVE_MM_SEQCOUNT) ? 0 : USTACK_LACKS_MM_VERSION) |
	       (ustack_can_trace_syscalls() ? 0 : USTACK_LACKS_TRACE) |
	       (IS_ENABLED(CONFIG_UPROBE_EVENTS) ? 0 : USTACK_LACKS_UPROBES) |
	       (IS_ENABLED(CONFIG_CGROUPS) ? 0 : USTACK_LACKS_CGROUPS) |
	       (USTACK_PERF_ASKS_SECURITY ? 0 : USTACK_LACKS_PERF_SECURITY) |
	       (USTACK_PERF_CAN_OMIT_USER_STATE ? 0 : USTACK_LACKS_PERF_DWARF) |
	       (HAS_BPF ? ustack_bpf_lacks() : USTACK_LACKS_BPF);
}

static int device_init(void)
{
	return ustack_device_init(&ustack_syscall_tracer, what_is_lacking());
}

/* Each part needs only those before it. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ ustack_reserve_init, ustack_reserve_exit },
	{ ustack_page_readers_init, ustack_page_readers_exit },
	{ ustack_objects_init, ustack_objects_exit },
	{ ustack_special_init, ustack_special_exit },
	{ NULL, ustack_walkers_trim },
	{ ustack_captures_init, ustack_captures_exit },
	{ ustack_task_work_init, ustack_task_work_exit },
	{ ustack_slots_init, ustack_slots_exit },
	{ ustack_cpu_counters_init, ustack_cpu_counters_exit },
	{ ustack_sysfs_init, ustack_sysfs_exit },
	{ ustack_ftrace_init, ustack_ftrace_exit },
#if HAS_BPF
	{ ustack_bpf_init, ustack_bpf_exit },
	{ ustack_bpf_counter_init, ustack_bpf_counter_exit },
#endif
	{ ustack_pmu_init, ustack_pmu_exit },
	{ device_init, ustack_device_exit },
};

static void take_down(size_t count)
{
	while (count)
		parts[--count].exit();
}

static int __init ustack_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init ? parts[i].init() : 0;

		if (err) {
			pr_debug("%ps failed: %d\n", parts[i].init, err);
			take_down(i);
			return err;
		}
	}
	return 0;
}
module_init(ustack_init);

static void __exit ustack_exit(void)
{
	take_down(ARRAY_SIZE(parts));
}
module_exit(ustack_exit);

MODULE_DESCRIPTION("Deferred user stack traces from .sframe and .eh_frame");
MODULE_LICENSE("GPL");
MODULE_VERSION(USTACK_VERSION);
