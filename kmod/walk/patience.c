// SPDX-License-Identifier: GPL-2.0-only
/* Bounded waiting. */
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>

#include "compat/vma_lock.h"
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

/* Neither lock has a timed wait, so those who want one poll. False once the time is spent. */
static bool sleep_briefly(struct ustack_patience *patience)
{
	static atomic_t waiters;
	unsigned long start = jiffies;
	bool may_wait;

	may_wait = atomic_inc_return(&waiters) <= num_online_cpus() + SPARE_LOCK_WAITERS &&
		   ustack_patience_left(patience);
	if (may_wait)
		usleep_range(20, 200);
	atomic_dec(&waiters);
	patience->jiffies_spent += jiffies - start;
	patience->lock_missed |= !may_wait;
	return may_wait;
}

/* Takes the mmap lock for reading, which waits for every change to any mapping. */
bool ustack_lock_mappings(struct mm_struct *mm, struct ustack_patience *patience)
{
	while (!mmap_read_trylock(mm)) {
		if (!sleep_briefly(patience))
			return false;
	}
	return true;
}

/* Locks the mapping at @address. Waits only while that very mapping is being changed. */
bool ustack_lock_vma(struct ustack_locked_vma *locked, struct mm_struct *mm, unsigned long address,
		     struct ustack_patience *patience)
{
	do {
		*locked = (struct ustack_locked_vma){ ustack_vma_trylock(mm, address) };
		if (!IS_ERR(locked->vma))
			return true;
		if (mmap_read_trylock(mm)) {
			*locked = (struct ustack_locked_vma){ vma_lookup(mm, address), mm };
			return true;
		}
	} while (sleep_briefly(patience));
	return false;
}

void ustack_unlock_vma(struct ustack_locked_vma *locked)
{
	if (locked->locked_mm)
		mmap_read_unlock(locked->locked_mm);
	else if (locked->vma)
		vma_end_read(locked->vma);
}
