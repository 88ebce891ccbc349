/* SPDX-License-Identifier: GPL-2.0-only */
/* Small allocations for probes, which run in a task but may have preemption off. */
#ifndef _USTACK_RESERVE_H
#define _USTACK_RESERVE_H

#include <linux/build_bug.h>
#include <linux/irqflags.h>
#include <linux/preempt.h>
#include <linux/types.h>

#define USTACK_RESERVE_OBJECT_SIZE	128

/* In a task. On a real-time kernel a spinlock_t sleeps, and so does the allocator. */
static inline bool ustack_may_take_spinlock(void)
{
	return !IS_ENABLED(CONFIG_PREEMPT_RT) || preemptible();
}

/* A zeroed object of @type, or NULL. Where kfree() or kfree_rcu() is allowed, either frees it. */
#define ustack_probe_alloc(type) \
	((type *)__ustack_probe_alloc(sizeof(type) + \
				      BUILD_BUG_ON_ZERO(sizeof(type) > USTACK_RESERVE_OBJECT_SIZE)))

void *__ustack_probe_alloc(size_t size);
void ustack_probe_free(void *object);
int ustack_reserve_init(void);
void ustack_reserve_exit(void);

#endif /* _USTACK_RESERVE_H */
