// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a VMA's own lock can be taken with inline functions alone. */
#include <linux/mm.h>

bool probe(struct vm_area_struct *vma);

bool probe(struct vm_area_struct *vma)
{
	return vma_start_read(vma) && !vma->detached;
}
