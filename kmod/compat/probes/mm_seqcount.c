// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if changes to an address space can be detected without its lock. */
#include <linux/mm.h>

unsigned int probe(struct mm_struct *mm);

unsigned int probe(struct mm_struct *mm)
{
	return raw_read_seqcount(&mm->mm_lock_seq);
}
