// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who wakes the threads that a session has seen blocked.
 *
 * sched_waking runs in the waker, where a perf event that follows the sleeper
 * does not fire, so this has a probe of its own. Threads are watched by a bit for
 * their id's low bits. It is never cleared, because a wake-up can overtake the
 * context switch that would set it again. The reader drops what it does not need.
 */
#include <linux/bitmap.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "compat/tracepoints.h"
#include "consumers/device/wakeups.h"
#include "session/cgroups.h"
#include "session/records.h"

#define WATCHED_BITS	65536

struct ustack_wakeups {
	struct ustack_session *session;
	DECLARE_BITMAP(watched, WATCHED_BITS);
};

static unsigned int bit_of(struct task_struct *task)
{
	return (unsigned int)task_pid_nr(task) % WATCHED_BITS;
}

/* Any context, with interrupts off. @task is @current if it had not gone to sleep yet. */
static void on_waking(void *data, struct task_struct *task)
{
	struct ustack_wakeups *wakeups = data;
	struct ustack_session *session = wakeups->session;
	struct ustack_wakeup_record *record;

	if (!test_bit(bit_of(task), wakeups->watched) || task == current ||
	    !READ_ONCE(session->enabled))
		return;
	record = ustack_event_begin(session, sizeof(*record), 0);
	if (!record)
		return;
	memset_after(record, 0, header);
	record->time = ktime_get_mono_fast_ns();
	record->tid = task_pid_nr_ns(task, session->pid_ns);
	if (in_task()) {
		ustack_name_task(session, current, &record->waker_pid, &record->waker_tid,
				 record->waker_comm);
		record->waker_cgroup = ustack_cgroup_id(session, current);
	} else {
		record->flags = USTACK_WAKEUP_INTERRUPT;
	}
	ustack_record_end(session, &record->header, USTACK_RECORD_WAKEUP, sizeof(*record), 0);
}

static const struct ustack_probe probe = { "sched_waking", on_waking };

/* Does nothing unless the session has started to report wake-ups. Any context. */
void ustack_wakeups_watch(struct ustack_session *session, struct task_struct *task)
{
	/* Pairs with ustack_wakeups_start(). */
	struct ustack_wakeups *wakeups = smp_load_acquire(&session->wakeups);

	if (wakeups && !(task->flags & PF_KTHREAD) && !test_bit(bit_of(task), wakeups->watched))
		set_bit(bit_of(task), wakeups->watched);
}

int ustack_wakeups_start(struct ustack_session *session)
{
	struct ustack_wakeups *wakeups;
	int err;

	lockdep_assert_held(&session->triggers_lock);
	if (session->wakeups)
		return 0;
	wakeups = kvzalloc(sizeof(*wakeups), GFP_KERNEL_ACCOUNT);
	if (!wakeups)
		return -ENOMEM;
	wakeups->session = session;
	err = ustack_tracepoints_attach(&probe, 1, wakeups);
	if (err) {
		kvfree(wakeups);
		return err;
	}
	/* Pairs with ustack_wakeups_watch(). */
	smp_store_release(&session->wakeups, wakeups);
	return 0;
}

/* No trigger may be running. */
void ustack_wakeups_stop(struct ustack_session *session)
{
	if (!session->wakeups)
		return;
	ustack_tracepoints_detach(&probe, 1, session->wakeups);
	kvfree(session->wakeups);
}
