// SPDX-License-Identifier: GPL-2.0-only
/* Creating and destroying a session, and its status. */
#include <linux/capability.h>
#include <linux/kallsyms.h>
#include <linux/log2.h>
#include <linux/pid_namespace.h>
#include <linux/security.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/counters.h"
#include "base/kernel_frames.h"
#include "compat/compat.h"
#include "consumers/device/on_demand.h"
#include "consumers/device/setup.h"
#include "consumers/device/trigger.h"
#include "consumers/device/verify.h"
#include "session/access.h"
#include "session/checker.h"
#include "session/files.h"
#include "session/functions.h"
#include "session/stacks.h"
#include "walk/interpreted.h"

#define SETUP_FLAGS		(USTACK_SETUP_KERNEL_FRAMES | USTACK_SETUP_READS_MEMORY | \
				 USTACK_SETUP_FILES | USTACK_SETUP_PACKED | USTACK_SETUP_CGROUPS)
#define DEFAULT_RING_SIZE	SZ_4M
#define DEFAULT_HOLD_MS		10000

static void receive_stack(struct ustack_work *work, const struct ustack_stacktrace *trace,
			  u64 cookie)
{
	struct ustack_session *session = container_of(work, struct ustack_session, work);

	/* Triggers inside the scheduler cannot test for lockdown, and use this result. */
	if (session->flags & USTACK_SETUP_KERNEL_FRAMES)
		ustack_kernel_is_hidden(&session->kernel_hidden);
	ustack_write_stack(session, current, trace, cookie);
}

/* Checks @setup and fills in its defaults. */
static int check_setup(struct ustack_setup *setup)
{
	u32 deepest_stack;

	if (setup->flags & ~SETUP_FLAGS || setup->sources & ~USTACK_SOURCE_ALL ||
	    setup->max_depth > USTACK_MAX_DEPTH || setup->hold_ms > USTACK_MAX_HOLD_MS)
		return -EINVAL;
	setup->sources = setup->sources ?: USTACK_SOURCE_ALL;
	setup->max_depth = setup->max_depth ?: USTACK_DEFAULT_DEPTH;
	setup->hold_ms = setup->hold_ms ?: DEFAULT_HOLD_MS;
	setup->ring_size = setup->ring_size ?: DEFAULT_RING_SIZE;
	if (!is_power_of_2(setup->ring_size) || setup->ring_size < USTACK_MIN_RING_SIZE ||
	    setup->ring_size > USTACK_MAX_RING_SIZE || setup->wakeup_bytes > setup->ring_size / 2)
		return -EINVAL;

	/* The deepest stack must fit into a ring that is filled up to the wake-up mark. */
	deepest_stack = sizeof(struct ustack_stack_record) +
			setup->max_depth * sizeof(struct ustack_frame);
	setup->ring_size = max_t(u32, setup->ring_size, roundup_pow_of_two(2 * deepest_stack));
	setup->wakeup_bytes = setup->wakeup_bytes ?: setup->ring_size / 4;

	if (setup->flags & USTACK_SETUP_READS_MEMORY && !capable(CAP_SYS_PTRACE))
		return -EPERM;
	if (setup->flags & USTACK_SETUP_KERNEL_FRAMES)
		return ustack_perf_allow_kernel() ?: security_locked_down(LOCKDOWN_PERF);
	return 0;
}

/* What a session that reads memory needs before its first stack. */
static int prepare_to_read(struct ustack_session *session)
{
	struct ustack_checker *checker;

	if (!(session->flags & USTACK_SETUP_READS_MEMORY))
		return 0;
	checker = ustack_checker_create();
	if (IS_ERR(checker))
		return PTR_ERR(checker);
	session->checker = checker;
	if (!(session->flags & USTACK_SETUP_INTERPRETED))
		return 0;
	session->work.sources |= USTACK_WALK_INTERPRETED;
	session->functions = kvzalloc(sizeof(*session->functions), GFP_KERNEL_ACCOUNT);
	return session->functions ? 0 : -ENOMEM;
}

struct ustack_session *ustack_session_create(struct ustack_setup *setup,
					     const struct ustack_tracer_ops *tracer)
{
	struct ustack_session *session;
	int err = check_setup(setup);

	if (err)
		return ERR_PTR(err);
	session = kvzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session)
		return ERR_PTR(-ENOMEM);

	session->work.sources = setup->sources;
	session->work.max_depth = setup->max_depth;
	session->flags = setup->flags;
	session->hold_ms = setup->hold_ms;
	session->enabled = true;
	session->tracer = tracer;
	mutex_init(&session->triggers_lock);
	INIT_LIST_HEAD(&session->triggers);
	INIT_LIST_HEAD(&session->snapshots);
	mutex_init(&session->holds_lock);
	INIT_LIST_HEAD(&session->holds);

	session->counters = alloc_percpu(struct ustack_session_status);
	if (!session->counters) {
		err = -ENOMEM;
		goto free_session;
	}
	err = ustack_ring_init(&session->ring, setup->ring_size, setup->wakeup_bytes);
	if (err)
		goto free_counters;
	if (setup->flags & USTACK_SETUP_FILES) {
		session->files = ustack_files_create(setup->hold_ms);
		err = PTR_ERR_OR_ZERO(session->files);
		if (err)
			goto destroy_ring;
	}
	err = prepare_to_read(session);
	if (err)
		goto destroy_files;
	err = ustack_deferred_init_packed(&session->work, receive_stack,
					  setup->flags & USTACK_SETUP_VERIFY ?
					  ustack_verify_hold : NULL);
	if (err)
		goto destroy_files;
	err = ustack_access_create(session);
	if (err)
		goto cancel_work;

	session->pid_ns = get_pid_ns(task_active_pid_ns(current));
	session->owner = get_pid(task_tgid(current));
	setup->data_offset = PAGE_SIZE;
	setup->map_size = PAGE_SIZE + 2 * (u64)setup->ring_size;
	return session;

cancel_work:
	ustack_deferred_cancel(&session->work);
destroy_files:
	kvfree(session->functions);
	ustack_checker_destroy(session->checker);
	ustack_files_destroy(session->files);
destroy_ring:
	ustack_ring_destroy(&session->ring);
free_counters:
	free_percpu(session->counters);
free_session:
	kvfree(session);
	return ERR_PTR(err);
}

void ustack_session_destroy(struct ustack_session *session)
{
	WRITE_ONCE(session->enabled, false);
	ustack_verify_release_all(session);
	ustack_triggers_destroy(session);
	ustack_access_destroy(session->access);
	if (session->traced)
		session->tracer->stop(session);
	ustack_session_withdraw_snapshots(session);
	ustack_deferred_cancel(&session->work);
	kvfree(session->functions);
	ustack_checker_destroy(session->checker);
	ustack_files_destroy(session->files);
	put_pid(session->owner);
	put_pid_ns(session->pid_ns);
	ustack_ring_destroy(&session->ring);
	free_percpu(session->counters);
	kvfree(session);
}

void ustack_session_enable(struct ustack_session *session, bool enabled)
{
	WRITE_ONCE(session->enabled, enabled);
	/* Triggers run with preemption off; wait for those that saw the old value. */
	if (!enabled)
		synchronize_rcu_expedited();
}

void ustack_session_status(struct ustack_session *session, struct ustack_session_status *status)
{
	struct ustack_threads *traced = ustack_session_traced(session);
	/* First, so that the sums hold all that the threads did before they ended. */
	u64 traced_threads = traced ? ustack_threads_count(traced) : 0;
	u64 answered;

	ustack_counters_sum(status, session->counters, sizeof(*status));
	/* The sums are not taken at one instant, so answers can be ahead. */
	answered = status->stacks + status->lost_stacks;
	status->owed = max(status->owed, answered);
	status->pending = status->owed - answered;
	status->traced_threads = traced_threads;
	status->dropped_files = session->files ? ustack_files_dropped(session->files) : 0;
}

int ustack_session_name_kernel_frame(struct ustack_session *session,
				     struct ustack_kernel_symbol *symbol)
{
	char *name __free(kfree) = NULL;

	if (!(session->flags & USTACK_SETUP_KERNEL_FRAMES) ||
	    ustack_kernel_is_hidden(&session->kernel_hidden))
		return -EPERM;
	name = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	if (!name)
		return -ENOMEM;
	/* For an address without a symbol, it prints the address. */
	sprint_symbol(name, symbol->address);
	strscpy_pad(symbol->name, strchr(name, '+') ? name : "", sizeof(symbol->name));
	return 0;
}
