/* SPDX-License-Identifier: GPL-2.0-only */
/* The stack of another thread, on demand. */
#ifndef _USTACK_SNAPSHOT_H
#define _USTACK_SNAPSHOT_H

#include <linux/completion.h>

#include "include/ustack.h"

struct ustack_target;

struct ustack_snapshot_sink {
	u32 sources;
	u32 max_depth;
	/* Runs once, in the asking task or in the task asked about. */
	int (*receive)(struct ustack_snapshot_sink *sink, const struct ustack_target *target,
		       const struct ustack_stacktrace *trace);

	/* private: */
	struct task_struct *task;
	struct callback_head work;
	struct completion received;
	u64 exec_id;
	int result;
};

int ustack_take_snapshot(struct task_struct *task, struct ustack_snapshot_sink *sink,
			 unsigned int timeout_ms);
int ustack_snapshot_queue(struct task_struct *task, struct ustack_snapshot_sink *sink);
bool ustack_snapshot_withdraw(struct ustack_snapshot_sink *sink);

#endif /* _USTACK_SNAPSHOT_H */
