/* SPDX-License-Identifier: GPL-2.0-only */
/* Defining and registering a kfunc on each supported kernel. */
#ifndef _USTACK_COMPAT_KFUNC_H
#define _USTACK_COMPAT_KFUNC_H

#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>

#include "compat/features.h"

#ifndef __bpf_kfunc
#define __bpf_kfunc __used
#endif

#ifndef BTF_KFUNCS_START
#define BTF_KFUNCS_START BTF_SET8_START
#define BTF_KFUNCS_END BTF_SET8_END
#endif

#define USTACK_KFUNCS_REACH_ALL	__is_defined(USTACK_HAVE_KFUNC_FILTER)

/*
 * Offers @set to the programs that @filter lets in. A kernel without filters offers it to
 * tracing and LSM programs, which only a holder of CAP_PERFMON can load there.
 */
static inline int ustack_register_kfuncs(struct btf_kfunc_id_set *set,
					 int (*filter)(const struct bpf_prog *prog, u32 kfunc_id))
{
#ifdef USTACK_HAVE_KFUNC_FILTER
	set->filter = filter;
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_UNSPEC, set);
#else
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, set);
#endif
}

#endif /* _USTACK_COMPAT_KFUNC_H */
