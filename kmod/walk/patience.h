/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How long one walk may keep its task waiting, in all. Whatever it waits for
 * may be stuck for good, behind a FUSE server or a userfaultfd.
 */
#ifndef _USTACK_PATIENCE_H
#define _USTACK_PATIENCE_H

#include <linux/types.h>

struct mm_struct;

struct ustack_patience {
	long jiffies_spent;
};

long ustack_wait_limit(void);
long ustack_patience_left(const struct ustack_patience *patience);
bool ustack_lock_mappings(struct mm_struct *mm, struct ustack_patience *patience);

#endif /* _USTACK_PATIENCE_H */
