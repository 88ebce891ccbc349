// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if an address space's page counts are kept for each CPU. */
#include <linux/mm.h>

s64 probe(struct mm_struct *mm);

s64 probe(struct mm_struct *mm)
{
	return percpu_counter_sum(&mm->rss_stat[MM_SWAPENTS]);
}
