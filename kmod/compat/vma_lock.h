/* SPDX-License-Identifier: GPL-2.0-only */
/* Per-VMA locks, which kernels offer to a module in different ways, or not at all. */
#ifndef _USTACK_VMA_LOCK_H
#define _USTACK_VMA_LOCK_H

#include <linux/mm.h>

#include "compat/features.h"

#if defined(CONFIG_PER_VMA_LOCK) && \
	(defined(USTACK_EXPORTS_LOCK_VMA_UNDER_RCU) || defined(USTACK_HAVE_VMA_START_READ))
#define USTACK_HAVE_VMA_LOCKS 1
#endif

/*
 * Read-locks the VMA at @address alone, until ustack_vma_unlock(). NULL if
 * nothing is mapped there, and -EAGAIN if only the mmap lock can tell.
 */
static inline struct vm_area_struct *ustack_vma_trylock(struct mm_struct *mm,
							unsigned long address)
{
#if defined(USTACK_EXPORTS_LOCK_VMA_UNDER_RCU)
	struct vm_area_struct *vma = lock_vma_under_rcu(mm, address);

	if (vma || !mtree_load(&mm->mm_mt, address))
		return vma;
#elif defined(USTACK_HAVE_VMA_LOCKS)
	struct vm_area_struct *vma;

	guard(rcu)();
	vma = mtree_load(&mm->mm_mt, address);
	if (!vma)
		return NULL;
	if (vma_start_read(vma)) {
		if (!vma->detached && address >= vma->vm_start && address < vma->vm_end)
			return vma;
		vma_end_read(vma);
	}
#endif
	return ERR_PTR(-EAGAIN);
}

static inline void ustack_vma_unlock(struct vm_area_struct *vma)
{
#ifdef USTACK_HAVE_VMA_LOCKS
	vma_end_read(vma);
#endif
}

#endif /* _USTACK_VMA_LOCK_H */
