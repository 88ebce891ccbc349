/* SPDX-License-Identifier: GPL-2.0-only */
/* A session: one open /dev/ustack, with its triggers and its ring. */
#ifndef _USTACK_SESSION_H
#define _USTACK_SESSION_H

#include <linux/list.h>
#include <linux/mutex.h>

#include "include/ustack.h"
#include "session/ring.h"

/* The setup flags that need CAP_SYS_PTRACE. */
#define USTACK_SETUP_READS_MEMORY	(USTACK_SETUP_VERIFY | USTACK_SETUP_SYSCALLS)

/* More images than this in one session are announced more than once. */
#define USTACK_ANNOUNCED_IMAGES	16384

struct ustack_session {
	struct ustack_work work;
	u32 flags;			/* USTACK_SETUP_ */
	u32 hold_ms;
	bool enabled;
	bool kernel_hidden;		/* by lockdown, since the setup */
	struct pid_namespace *pid_ns;
	struct pid *owner;		/* the reader's process, which is never held */
	struct ustack_session_status __percpu *counters;

	struct mutex triggers_lock;
	struct list_head triggers;	/* under triggers_lock */
	unsigned int nr_triggers;	/* likewise */
	struct list_head snapshots;	/* likewise; those taken on resume */
	unsigned int nr_snapshots;	/* likewise */
	struct ustack_tracer *tracer;	/* likewise; set once */

	struct mutex holds_lock;
	struct list_head holds;		/* under holds_lock */
	bool closing;			/* likewise */

	struct ustack_access *access;	/* NULL without USTACK_SETUP_READS_MEMORY */
	struct ustack_files *files;	/* NULL without USTACK_SETUP_FILES */

	/* Dropped since the last lost record. */
	atomic64_t unreported_events;
	atomic64_t unreported_stacks;

	struct ustack_ring ring;
	u32 announced[USTACK_ANNOUNCED_IMAGES];	/* image ids, by their low bits */
};

struct ustack_session *ustack_session_create(struct ustack_setup *setup);
void ustack_session_destroy(struct ustack_session *session);
void ustack_session_enable(struct ustack_session *session, bool enabled);
void ustack_session_status(struct ustack_session *session, struct ustack_session_status *status);
int ustack_session_name_kernel_frame(struct ustack_session *session,
				     struct ustack_kernel_symbol *symbol);
struct task_struct *ustack_session_find_task(struct ustack_session *session, pid_t tid);

#endif /* _USTACK_SESSION_H */
