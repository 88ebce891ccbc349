// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if changes to an address space can be detected without its lock. */
#include <linux/mmap_lock.h>

bool probe(struct mm_struct *mm, unsigned int *seq);

bool probe(struct mm_struct *mm, unsigned int *seq)
{
	return mmap_lock_speculate_try_begin(mm, seq);
}
