// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stacks for BPF: a kfunc asks, and a typed tracepoint answers.
 *
 * All programs share one consumer, which is registered only while something is
 * attached to the tracepoint. They tell their own answers by the cookie.
 */
#include <linux/capability.h>
#include <linux/module.h>

#include "base/event_access.h"
#include "base/sysfs.h"
#include "compat/kfunc.h"
#include "consumers/bpf/kfunc.h"
#include "request/deferred.h"

static int ustack_bpf_first_listener(void);
static void ustack_bpf_last_listener(void);

#define CREATE_TRACE_POINTS
#include "consumers/bpf/events.h"

static struct ustack_work consumer;
/* The tracepoint exists before the module is set up, and after it is taken down. */
static DEFINE_MUTEX(registration_lock);
static bool module_ready, has_listeners;	/* under registration_lock */
static bool registered;				/* likewise, and read under RCU */

static void deliver(struct ustack_work *work, const struct ustack_stacktrace *trace, u64 cookie)
{
	trace_ustack_deliver(cookie, trace);
	ustack_stat(bpf_stacks);
}

/* Sets module_ready or has_listeners. The consumer is registered while both hold. */
static int set_condition(bool *condition, bool value)
{
	guard(mutex)(&registration_lock);
	*condition = value;
	if ((module_ready && has_listeners) == registered)
		return 0;

	if (!registered) {
		int err = ustack_deferred_init(&consumer, deliver);

		if (err) {
			*condition = false;
			return err;
		}
		smp_store_release(&registered, true); /* pairs with bpf_ustack_request() */
	} else {
		WRITE_ONCE(registered, false);
		synchronize_rcu();
		ustack_deferred_cancel(&consumer);
	}
	return 0;
}

static int ustack_bpf_first_listener(void)
{
	return set_condition(&has_listeners, true);
}

static void ustack_bpf_last_listener(void)
{
	set_condition(&has_listeners, false);
}

/**
 * bpf_ustack_request() - ask for the user stack of the current task
 * @flags: 0, or BPF_USTACK_USER_ACTION (1) where ustack_request_for_user_action() would do
 *
 * The tracepoint ustack_deliver fires once with the cookie, before the task
 * returns to user space.
 *
 * Context: Any.
 * Return: The cookie, which is positive; -ENOTCONN if nothing is attached to the
 * tracepoint; -EOPNOTSUPP for unknown flags; or an error of ustack_deferred_request().
 */
__bpf_kfunc s64 bpf_ustack_request(u64 flags)
{
	u64 cookie;
	int ret;

	if (flags & ~BPF_USTACK_USER_ACTION)
		return -EOPNOTSUPP;

	guard(rcu)();
	if (!smp_load_acquire(&registered)) /* pairs with set_condition() */
		ret = -ENOTCONN;
	else
		ret = ustack_request(&consumer, &cookie, flags & BPF_USTACK_USER_ACTION);

	if (!ret)
		ustack_stat(bpf_owed);
	else if (ret < 0 && ret != -EINVAL)
		ustack_stat(bpf_refused);
	return ret < 0 ? ret : (s64)cookie;
}

BTF_KFUNCS_START(kfunc_ids)
BTF_ID_FLAGS(func, bpf_ustack_request)
BTF_KFUNCS_END(kfunc_ids)

/*
 * Runs in the verifier, as the loader. Kernels differ in the program types that
 * their tracing hook covers, so the kfunc is offered to all and narrowed here.
 */
static int filter_programs(const struct bpf_prog *prog, u32 kfunc_id)
{
	switch (prog->type) {
	case BPF_PROG_TYPE_KPROBE:
	case BPF_PROG_TYPE_TRACEPOINT:
	case BPF_PROG_TYPE_RAW_TRACEPOINT:
	case BPF_PROG_TYPE_PERF_EVENT:
	case BPF_PROG_TYPE_TRACING:
	case BPF_PROG_TYPE_LSM:
		/* A BPF token may have let it get here with a user namespace's capability. */
		return perfmon_capable() ? 0 : -EACCES;
	default:
		return -EACCES;
	}
}

static struct btf_kfunc_id_set kfuncs = {
	.owner = THIS_MODULE,
	.set = &kfunc_ids,
};

/* USTACK_LACKS_ flags. */
u64 ustack_bpf_lacks(void)
{
	if (!THIS_MODULE->btf_data_size)
		return USTACK_LACKS_MODULE_BTF;
	/* The set is empty until resolve_btfids has run, which the compiler cannot know. */
	if (!READ_ONCE(kfunc_ids.cnt))
		return USTACK_LACKS_KFUNC;
	return USTACK_KFUNCS_REACH_ALL ? 0 : USTACK_LACKS_KFUNC_IN_PROBES;
}

int ustack_bpf_init(void)
{
	/* The kfunc goes away with the module's BTF. */
	int err = ustack_bpf_lacks() & (USTACK_LACKS_MODULE_BTF | USTACK_LACKS_KFUNC) ? 0 :
		  ustack_register_kfuncs(&kfuncs, filter_programs);

	return err ?: set_condition(&module_ready, true);
}

void ustack_bpf_exit(void)
{
	set_condition(&module_ready, false);
}
