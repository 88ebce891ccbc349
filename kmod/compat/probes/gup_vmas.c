// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if get_user_pages_remote() can also return the VMAs. */
#include <linux/mm.h>

long probe(struct mm_struct *mm);

long probe(struct mm_struct *mm)
{
	return get_user_pages_remote(mm, 0, 1, 0, NULL, NULL, NULL);
}
