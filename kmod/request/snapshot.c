// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stack of another thread, on demand.
 *
 * A blocked thread is walked from outside, and the result counts if it has not
 * run in the meantime. A runnable one is asked to walk itself, in task work.
 * Neither way wakes it or interrupts a system call.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/task_work.h>

#include "compat/compat.h"
#include "request/capture.h"
#include "request/snapshot.h"
#include "walk/walker.h"

/* How long a runnable thread gets before we look whether it has blocked. */
#define PATIENCE_MS	10

/* The caller holds pi_lock, which a wake-up needs. */
static bool is_blocked(struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

	if (state == TASK_RUNNING || state & (TASK_WAKING | TASK_NEW) || task->flags & PF_EXITING)
		return false;
	if (task_is_runnable(task))
		return false;
	smp_rmb(); /* on_rq before on_cpu, as in try_to_wake_up() */
	return !ustack_task_on_cpu(task);
}

static unsigned long switches(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

static bool still_blocked(struct task_struct *task, unsigned long earlier_switches)
{
	guard(raw_spinlock_irq)(&task->pi_lock);
	return is_blocked(task) && switches(task) == earlier_switches;
}

/* -EAGAIN if @task was not blocked throughout. */
static int walk_blocked(struct task_struct *task, struct ustack_snapshot_sink *sink)
{
	struct ustack_stacktrace trace;
	struct ustack_walker *walker;
	struct ustack_target target;
	unsigned long earlier;
	struct mm_struct *mm;
	int err = -EAGAIN;

	scoped_guard(raw_spinlock_irq, &task->pi_lock) {
		if (!is_blocked(task))
			return -EAGAIN;
		earlier = switches(task);
		ustack_target_of_task(&target, task);
	}
	mm = get_task_mm(task);
	if (!mm)
		return -ESRCH;
	target.mm = mm;

	walker = ustack_walk_begin(&target, sink->sources, sink->max_depth, &trace);
	if (still_blocked(task, earlier))
		err = sink->receive(sink, &target, &trace);
	ustack_walk_end(walker);
	mmput(mm);
	return err;
}

static int walk_self(struct ustack_snapshot_sink *sink, u64 exec_id)
{
	struct ustack_stacktrace trace;
	struct ustack_walker *walker;
	struct ustack_target target;
	int err;

	ustack_target_of_request(&target, NULL, exec_id);
	walker = ustack_walk_begin(&target, sink->sources, sink->max_depth, &trace);
	err = sink->receive(sink, &target, &trace);
	ustack_walk_end(walker);
	return err;
}

static void run_queued(struct callback_head *work)
{
	struct ustack_snapshot_sink *sink = container_of(work, struct ustack_snapshot_sink, work);

	sink->result = walk_self(sink, sink->exec_id);
	complete(&sink->received);
}

/* Has @task deliver its stack when it next leaves the kernel. Must be withdrawn. */
int ustack_snapshot_queue(struct task_struct *task, struct ustack_snapshot_sink *sink)
{
	int err;

	if (task->flags & (PF_KTHREAD | PF_USER_WORKER))
		return -EINVAL;

	init_task_work(&sink->work, run_queued);
	init_completion(&sink->received);
	sink->exec_id = READ_ONCE(task->self_exec_id);
	err = ustack_task_work_add(task, &sink->work);
	if (!err)
		sink->task = get_task_struct(task);
	return err;
}

/* Ends ustack_snapshot_queue(). True if that came in time to prevent the delivery. */
bool ustack_snapshot_withdraw(struct ustack_snapshot_sink *sink)
{
	bool prevented = ustack_task_work_cancel(sink->task, &sink->work);

	if (!prevented)
		wait_for_completion(&sink->received);
	put_task_struct(sink->task);
	return prevented;
}

/* -EAGAIN if @task did not leave the kernel soon. */
static int walk_runnable(struct task_struct *task, struct ustack_snapshot_sink *sink)
{
	int err = ustack_snapshot_queue(task, sink);

	if (err)
		return err;
	/* Put the completion back, for ustack_snapshot_withdraw() to find. */
	if (wait_for_completion_killable_timeout(&sink->received,
						 msecs_to_jiffies(PATIENCE_MS)) > 0)
		complete(&sink->received);
	return ustack_snapshot_withdraw(sink) ? -EAGAIN : sink->result;
}

/* Process context. Returns what @sink's receive() returns, or why it did not run. */
int ustack_take_snapshot(struct task_struct *task, struct ustack_snapshot_sink *sink,
			 unsigned int timeout_ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(timeout_ms);

	if (task->flags & (PF_KTHREAD | PF_USER_WORKER))
		return -EINVAL;
	if (task == current)
		return walk_self(sink, current->self_exec_id);

	do {
		int err = walk_blocked(task, sink);

		if (err == -EAGAIN)
			err = walk_runnable(task, sink);
		if (err != -EAGAIN)
			return err;
		if (fatal_signal_pending(current))
			return -EINTR;
	} while (time_before(jiffies, deadline));
	return -ETIMEDOUT;
}
