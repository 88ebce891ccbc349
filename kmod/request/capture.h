/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping, from the moment of a request, what would be gone by task-work time. */
#ifndef _USTACK_CAPTURE_H
#define _USTACK_CAPTURE_H

#include "walk/target.h"

struct ustack_capture;

struct ustack_capture *ustack_capture_if_needed(bool by_user_action);
void ustack_capture_put(struct ustack_capture *capture);
void ustack_target_of_request(struct ustack_target *target, const struct ustack_capture *capture,
			      u64 exec_id);
int ustack_captures_init(void);
void ustack_captures_exit(void);

#endif /* _USTACK_CAPTURE_H */
