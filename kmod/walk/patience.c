// SPDX-License-Identifier: GPL-2.0-only
/* Bounded waiting. */
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>

#include "walk/patience.h"

/* Beyond one for each CPU. Each holds a walker, of which others need some too. */
#define SPARE_LOCK_WAITERS	24

static unsigned int wait_ms = 1000;
module_param(wait_ms, uint, 0644);
MODULE_PARM_DESC(wait_ms, "How long one walk may wait for cold tables (default 1000)");

/* In jiffies. */
long ustack_wait_limit(void)
{
	return msecs_to_jiffies(READ_ONCE(wait_ms));
}

long ustack_patience_left(const struct ustack_patience *patience)
{
	return max(ustack_wait_limit() - patience->jiffies_spent, 0L);
}

static bool poll_lock(struct mm_struct *mm, struct ustack_patience *patience)
{
	while (!mmap_read_trylock(mm)) {
		unsigned long start = jiffies;

		if (!ustack_patience_left(patience))
			return false;
		usleep_range(20, 200);
		patience->jiffies_spent += jiffies - start;
	}
	return true;
}

/* Takes the mmap lock for reading. It has no timed wait, so this polls. */
bool ustack_lock_mappings(struct mm_struct *mm, struct ustack_patience *patience)
{
	static atomic_t waiters;
	bool locked;

	if (mmap_read_trylock(mm))
		return true;
	locked = atomic_inc_return(&waiters) <= num_online_cpus() + SPARE_LOCK_WAITERS &&
		 poll_lock(mm, patience);
	atomic_dec(&waiters);
	return locked;
}
