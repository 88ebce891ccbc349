// SPDX-License-Identifier: GPL-2.0-only
/*
 * The threads that a session follows, by task pointer.
 *
 * No reference is held: a task gets onto a list only before it begins to exit,
 * and a probe on its exit or its release, which takes the same lock, unlists it.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/reserve.h"
#include "compat/backports.h"
#include "session/threads.h"

void ustack_threads_init(struct ustack_threads *threads)
{
	raw_spin_lock_init(&threads->lock);
	hash_init(threads->table);
}

/* No probe may be running. */
void ustack_threads_destroy(struct ustack_threads *threads)
{
	struct ustack_thread *thread;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(threads->table, bucket, next, thread, link)
		kfree(thread);
}

/* NULL if @task is not listed, or @threads is NULL. Only @task itself may keep the result. */
struct ustack_thread *ustack_threads_find(struct ustack_threads *threads, struct task_struct *task)
{
	struct ustack_thread *thread;

	if (!threads)
		return NULL;
	guard(rcu)();
	hash_for_each_possible_rcu(threads->table, thread, link, (unsigned long)task)
		if (thread->task == task)
			return thread;
	return NULL;
}

/* Takes the lock, so that an attach that is under way sees what @current did before. */
struct ustack_thread *ustack_threads_current_locked(struct ustack_threads *threads)
{
	guard(raw_spinlock_irqsave)(&threads->lock);
	return ustack_threads_find(threads, current);
}

/* False if its task needs no entry. */
static bool insert(struct ustack_threads *threads, struct ustack_thread *thread)
{
	struct task_struct *task = thread->task;

	guard(raw_spinlock_irqsave)(&threads->lock);
	if (READ_ONCE(task->flags) & (PF_EXITING | PF_USER_WORKER) ||
	    ustack_threads_find(threads, task))
		return false;
	hash_add_rcu(threads->table, &thread->link, (unsigned long)task);
	threads->count++;
	return true;
}

static int add(struct ustack_threads *threads, const struct ustack_thread *initial)
{
	struct ustack_thread *thread = ustack_probe_alloc(struct ustack_thread);

	if (!thread)
		return -ENOMEM;
	*thread = *initial;
	if (!insert(threads, thread))
		ustack_probe_free(thread);
	return 0;
}

/* For a task whose present program has passed the access check. */
int ustack_threads_add(struct ustack_threads *threads, struct task_struct *task, bool before_exec)
{
	struct ustack_thread initial = { .task = task, .before_exec = before_exec,
					 .checked_exec_id = task->self_exec_id };

	return add(threads, &initial);
}

/*
 * The probes must be running already. A new thread joins the end of its process's
 * list before its creator's fork probe runs, so either that probe finds the
 * creator listed, or this loop has yet to reach the creator and then the thread.
 */
int ustack_threads_attach(struct ustack_threads *threads, struct task_struct *process,
			  bool before_exec)
{
	struct task_struct *task;

	guard(rcu)();
	for_each_thread(process, task) {
		int err = ustack_threads_add(threads, task, before_exec);

		if (err)
			return err;
	}
	return ustack_threads_count(threads) ? 0 : -ESRCH;
}

/* Follows @child, which has not run yet, if @current is followed. */
int ustack_threads_inherit(struct ustack_threads *threads, struct task_struct *child)
{
	/* Its first sys_exit ends its parent's fork, which must not be recorded twice. */
	struct ustack_thread initial = { .task = child, .entered = true };
	const struct ustack_thread *parent = ustack_threads_current_locked(threads);

	if (!parent)
		return 0;
	initial.checked_exec_id = parent->checked_exec_id;
	return add(threads, &initial);
}

/* @thread may be NULL. */
void ustack_threads_remove(struct ustack_threads *threads, struct ustack_thread *thread)
{
	if (!thread)
		return;
	scoped_guard(raw_spinlock_irqsave, &threads->lock) {
		hash_del_rcu(&thread->link);
		threads->count--;
	}
	kfree_rcu(thread, rcu);
}

unsigned int ustack_threads_count(struct ustack_threads *threads)
{
	guard(raw_spinlock_irqsave)(&threads->lock);
	return threads->count;
}
