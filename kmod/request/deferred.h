/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of deferred requests that only this module uses. */
#ifndef _USTACK_DEFERRED_H
#define _USTACK_DEFERRED_H

#include "include/ustack.h"

struct ustack_target;

/*
 * Runs after a stack with frames has been delivered, when the walk's buffers
 * and tables are no longer in use, so it may keep the task for long.
 */
typedef void (*ustack_linger_t)(struct ustack_work *work, const struct ustack_target *target,
				u64 cookie);

int ustack_deferred_init_lingering(struct ustack_work *work, ustack_callback_t func,
				   ustack_linger_t linger);
unsigned int ustack_consumers(void);
u64 ustack_new_cookie(void);

#endif /* _USTACK_DEFERRED_H */
