/* SPDX-License-Identifier: GPL-2.0-only */
/* The threads that a session follows. */
#ifndef _USTACK_THREADS_H
#define _USTACK_THREADS_H

#include <linux/hashtable.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "uapi/ustack.h"

#define USTACK_THREAD_HASH_BITS	12

/* Once listed, only the thread itself touches it, until it is dead. */
struct ustack_thread {
	struct hlist_node link;
	struct task_struct *task;
	struct rcu_head rcu;
	u64 checked_exec_id;	/* of the last program that security modules were asked about */
	bool entered;		/* its next sys_exit belongs to a call whose entry was seen */
	bool before_exec;	/* see USTACK_TRACE_ON_EXEC */

	/* The call under way, if its record is in the ring. */
	const struct ustack_plan *plan;
	unsigned long arguments[USTACK_CALL_ARGUMENTS];
	u32 tid;
	u16 flags;		/* USTACK_CALL_ */
};

struct ustack_threads {
	raw_spinlock_t lock;
	unsigned int count;				/* under lock */
	DECLARE_HASHTABLE(table, USTACK_THREAD_HASH_BITS);	/* lock, or RCU to read */
};

/* Whether the reader may see the memory of the program that @thread is running now. */
static inline bool ustack_thread_is_readable(const struct ustack_thread *thread)
{
	return thread->checked_exec_id == thread->task->self_exec_id;
}

void ustack_threads_init(struct ustack_threads *threads);
void ustack_threads_destroy(struct ustack_threads *threads);
int ustack_threads_add(struct ustack_threads *threads, struct task_struct *task, bool before_exec);
int ustack_threads_attach(struct ustack_threads *threads, struct task_struct *process,
			  bool before_exec);
int ustack_threads_inherit(struct ustack_threads *threads, struct task_struct *child);
struct ustack_thread *ustack_threads_find(struct ustack_threads *threads, struct task_struct *task);
struct ustack_thread *ustack_threads_current_locked(struct ustack_threads *threads);
void ustack_threads_remove(struct ustack_threads *threads, struct ustack_thread *thread);
unsigned int ustack_threads_count(struct ustack_threads *threads);

#endif /* _USTACK_THREADS_H */
