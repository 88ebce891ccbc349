/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How long one walk may keep its task waiting, in all. Whatever it waits for
 * may be stuck for good, behind a FUSE server or a userfaultfd.
 */
#ifndef _USTACK_PATIENCE_H
#define _USTACK_PATIENCE_H

#include <linux/types.h>

struct mm_struct;
struct vm_area_struct;

struct ustack_patience {
	long jiffies_spent;
	bool lock_missed;	/* a lock could not be had in time */
};

/* One mapping, kept as it is. */
struct ustack_locked_vma {
	struct vm_area_struct *vma;	/* NULL if nothing is mapped at the address */
	struct mm_struct *locked_mm;	/* set if that took the mmap lock */
};

long ustack_wait_limit(void);
long ustack_patience_left(const struct ustack_patience *patience);
bool ustack_lock_mappings(struct mm_struct *mm, struct ustack_patience *patience);
bool ustack_lock_vma(struct ustack_locked_vma *locked, struct mm_struct *mm, unsigned long address,
		     struct ustack_patience *patience);
void ustack_unlock_vma(struct ustack_locked_vma *locked);

#endif /* _USTACK_PATIENCE_H */
