/* SPDX-License-Identifier: GPL-2.0-only */
/* A session: one open /dev/ustack, with its triggers and its ring. */
#ifndef _USTACK_SESSION_H
#define _USTACK_SESSION_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/sched/task.h>

#include "compat/perf.h"
#include "request/deferred.h"
#include "session/ring.h"
#include "session/threads.h"

/* The setup flags that need CAP_SYS_PTRACE. */
#define USTACK_SETUP_FOLLOWS_TASKS	(USTACK_SETUP_VERIFY | USTACK_SETUP_SYSCALLS)
#define USTACK_SETUP_READS_MEMORY	(USTACK_SETUP_FOLLOWS_TASKS | USTACK_SETUP_INTERPRETED)

/* More images than this in one session are announced more than once. */
#define USTACK_ANNOUNCED_IMAGES	16384
/* Likewise for cgroups, by the bits of a hash. */
#define USTACK_ANNOUNCED_CGROUP_BITS	10

struct ustack_session {
	struct ustack_work work;
	u32 flags;			/* USTACK_SETUP_ */
	u32 hold_ms;
	bool enabled;
	bool kernel_hidden;		/* lockdown has been raised since the setup */
	struct pid_namespace *pid_ns;
	struct pid *owner;		/* the reader's process, which is never held */
	struct ustack_session_status __percpu *counters;

	struct mutex triggers_lock;
	struct list_head triggers;	/* under triggers_lock */
	unsigned int nr_triggers;	/* likewise */
	struct list_head snapshots;	/* likewise; those taken on resume */
	unsigned int nr_snapshots;	/* likewise */
	struct ustack_threads *traced;	/* likewise; set once, by the tracer */
	struct ustack_wakeups *wakeups;	/* likewise; set once, by a trigger */
	struct ustack_allocations *allocations;	/* likewise */
	struct ustack_perf_pinner pinner;	/* likewise */
	const struct ustack_tracer_ops *tracer;

	struct mutex holds_lock;
	struct list_head holds;		/* under holds_lock */
	bool closing;			/* likewise */

	struct ustack_checker *checker;	/* NULL without USTACK_SETUP_READS_MEMORY */
	struct ustack_access *access;	/* NULL without USTACK_SETUP_FOLLOWS_TASKS */
	struct ustack_functions *functions;	/* NULL without USTACK_SETUP_INTERPRETED */
	struct ustack_files *files;	/* NULL without USTACK_SETUP_FILES */

	/* Dropped since the last lost record. */
	atomic64_t unreported_events;
	atomic64_t unreported_stacks;

	struct ustack_ring ring;
	u32 announced[USTACK_ANNOUNCED_IMAGES];	/* image ids, by their low bits */
	u64 announced_cgroups[1 << USTACK_ANNOUNCED_CGROUP_BITS];
};

/* The system call tracer, as the device sees it. main.c joins the two. */
struct ustack_tracer_ops {
	int (*start)(struct ustack_session *session, const struct ustack_trace *request);
	/* After a start that succeeded, once nothing else can look at session->traced. */
	void (*stop)(struct ustack_session *session);
};

/* The threads whose system calls are traced, or NULL before a trace has started. */
static inline struct ustack_threads *ustack_session_traced(struct ustack_session *session)
{
	return smp_load_acquire(&session->traced); /* pairs with the tracer's start */
}

/* Requests the stack of @current, and counts the result. False if it was refused. Any context. */
static inline bool ustack_session_request(struct ustack_session *session, u64 *cookie,
					  bool by_user_action)
{
	int ret = ustack_request(&session->work, cookie, by_user_action);
	bool refused = ret < 0 && ret != -EINVAL;

	if (!ret)
		this_cpu_inc(session->counters->owed);
	else if (refused)
		this_cpu_inc(session->counters->refused);
	return !refused;
}

/* With a reference. A @tid of 0 is the caller. */
static inline struct task_struct *ustack_session_find_task(struct ustack_session *session,
							   pid_t tid)
{
	if (!tid)
		return get_task_struct(current);

	guard(rcu)();
	return get_pid_task(find_pid_ns(tid, session->pid_ns), PIDTYPE_PID);
}

#endif /* _USTACK_SESSION_H */
