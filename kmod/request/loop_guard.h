/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps requests from trapping a task on its way back to user space. */
#ifndef _USTACK_LOOP_GUARD_H
#define _USTACK_LOOP_GUARD_H

#include <linux/types.h>

bool ustack_loop_guard_refuses(void);
void ustack_loop_guard_answered(void);

#endif /* _USTACK_LOOP_GUARD_H */
