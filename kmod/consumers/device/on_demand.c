// SPDX-License-Identifier: GPL-2.0-only
/* Stacks on demand, for a session. */
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "compat/backports.h"
#include "consumers/device/on_demand.h"
#include "consumers/device/verify.h"
#include "consumers/device/wakeups.h"
#include "request/snapshot.h"
#include "session/access.h"
#include "session/stacks.h"
#include "walk/target.h"

#define DEFAULT_TIMEOUT_MS	1000

struct snapshot {
	struct ustack_snapshot_sink sink;
	struct ustack_session *session;
	u64 cookie;
	u64 checked_exec_id;	/* the program whose registers the caller may see */
	/* Only if it is taken on resume. */
	struct list_head link;
	struct ustack_snapshot_work *work;
};

static int write_snapshot(struct ustack_snapshot_sink *sink, const struct ustack_target *target,
			  const struct ustack_stacktrace *trace)
{
	struct snapshot *snapshot = container_of(sink, struct snapshot, sink);
	struct ustack_session *session = snapshot->session;
	int err;

	this_cpu_inc(session->counters->owed);
	err = ustack_write_stack(session, target->task, trace, snapshot->cookie);
	if (!err && trace->nr && session->flags & USTACK_SETUP_VERIFY &&
	    READ_ONCE(target->task->self_exec_id) == snapshot->checked_exec_id)
		err = ustack_verify_write_state(session, target, snapshot->cookie, 0);
	return err;
}

static int queue_on_resume(struct task_struct *task, const struct snapshot *model)
{
	struct ustack_session *session = model->session;
	struct snapshot *snapshot;
	int err;

	guard(mutex)(&session->triggers_lock);
	if (session->nr_snapshots == USTACK_MAX_TRIGGERS)
		return -EMFILE;
	snapshot = kmemdup(model, sizeof(*model), GFP_KERNEL_ACCOUNT);
	if (!snapshot)
		return -ENOMEM;
	snapshot->work = ustack_snapshot_queue(task, &snapshot->sink);
	if (IS_ERR(snapshot->work)) {
		err = PTR_ERR(snapshot->work);
		kfree(snapshot);
		return err;
	}
	list_add(&snapshot->link, &session->snapshots);
	session->nr_snapshots++;
	ustack_wakeups_watch(session, task);
	return 0;
}

int ustack_session_snapshot(struct ustack_session *session, struct ustack_snapshot *request)
{
	struct snapshot snapshot = {
		.sink.sources = session->work.sources,
		.sink.max_depth = session->work.max_depth,
		.sink.receive = write_snapshot,
		.session = session,
		.cookie = ustack_new_cookie(),
	};
	struct task_struct *task;
	int err;

	if (request->flags & ~USTACK_SNAPSHOT_ON_RESUME || request->reserved ||
	    request->timeout_ms > USTACK_MAX_HOLD_MS)
		return -EINVAL;
	task = ustack_session_find_task(session, request->tid);
	if (!task)
		return -ESRCH;

	/* Read before the check, so that a program started after it has another id. */
	snapshot.checked_exec_id = READ_ONCE(task->self_exec_id);
	err = session->flags & USTACK_SETUP_VERIFY ? ustack_access_check(session, task) : 0;
	if (!err && task->flags & (PF_KTHREAD | PF_USER_WORKER))
		err = -EINVAL;
	if (!err && request->flags & USTACK_SNAPSHOT_ON_RESUME)
		err = queue_on_resume(task, &snapshot);
	else if (!err)
		err = ustack_take_snapshot(task, &snapshot.sink,
					   request->timeout_ms ?: DEFAULT_TIMEOUT_MS);
	put_task_struct(task);
	request->cookie = snapshot.cookie;
	return err;
}

void ustack_session_withdraw_snapshots(struct ustack_session *session)
{
	struct snapshot *snapshot, *next;

	list_for_each_entry_safe(snapshot, next, &session->snapshots, link) {
		ustack_snapshot_finish(snapshot->work);
		kfree(snapshot);
	}
}
