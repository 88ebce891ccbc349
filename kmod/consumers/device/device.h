/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/ustack. */
#ifndef _USTACK_DEVICE_H
#define _USTACK_DEVICE_H

struct ustack_tracer_ops;

int ustack_device_init(const struct ustack_tracer_ops *tracer, u64 what_is_lacking);
void ustack_device_exit(void);

#endif /* _USTACK_DEVICE_H */
