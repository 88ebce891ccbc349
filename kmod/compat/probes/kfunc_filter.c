// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a kfunc can be offered to all programs, and narrowed by a filter. */
#include <linux/btf.h>

bool probe(struct btf_kfunc_id_set *set);

bool probe(struct btf_kfunc_id_set *set)
{
	return set->filter;
}
