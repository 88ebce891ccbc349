/* SPDX-License-Identifier: GPL-2.0-only */
/* The request that BPF programs make, as a kfunc or through a counter. */
#ifndef _USTACK_BPF_H
#define _USTACK_BPF_H

#include <linux/bits.h>
#include <linux/types.h>

#define BPF_USTACK_USER_ACTION	BIT_ULL(0)

s64 bpf_ustack_request(u64 flags);
u64 ustack_bpf_lacks(void);
int ustack_bpf_init(void);
void ustack_bpf_exit(void);

#endif /* _USTACK_BPF_H */
