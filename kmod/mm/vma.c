// SPDX-License-Identifier: GPL-2.0-only
/* Locking mappings within a wait budget. Neither kind of lock has a timed wait, so we poll. */
#include <linux/mm.h>

#include "compat/vma_lock.h"
#include "mm/vma.h"

/* Takes the mmap lock for reading, which waits for every change to any mapping. */
bool ustack_lock_mappings(struct mm_struct *mm, struct ustack_wait_budget *budget)
{
	while (!mmap_read_trylock(mm)) {
		if (!ustack_wait_for_lock(budget))
			return false;
	}
	return true;
}

/* Locks the mapping at @address. Waits only while that very mapping is being changed. */
bool ustack_lock_vma(struct ustack_locked_vma *locked, struct mm_struct *mm, unsigned long address,
		     struct ustack_wait_budget *budget)
{
	do {
		*locked = (struct ustack_locked_vma){ ustack_vma_trylock(mm, address) };
		if (!IS_ERR(locked->vma))
			return true;
		if (mmap_read_trylock(mm)) {
			*locked = (struct ustack_locked_vma){ vma_lookup(mm, address), mm };
			return true;
		}
	} while (ustack_wait_for_lock(budget));
	return false;
}

void ustack_unlock_vma(struct ustack_locked_vma *locked)
{
	if (locked->locked_mm)
		mmap_read_unlock(locked->locked_mm);
	else if (locked->vma)
		ustack_vma_unlock(locked->vma);
}

/* As /proc/PID/maps shows it, if the kernel made @vma. The caller has locked it. */
const char *ustack_special_name(struct vm_area_struct *vma)
{
	return !vma->vm_file && vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;
}
