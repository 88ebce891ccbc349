/* SPDX-License-Identifier: GPL-2.0-only */
/* The place in the code that a walk has reached, and what it has found out about it. */
#ifndef USTACK_CORE_SITE_H
#define USTACK_CORE_SITE_H

#include "pattern.h"
#include "walk.h"

/* Steps and checks return this, or an enum ustack_stop. */
#define USTACK_GO_ON	(-1)

enum ustack_reading {
	USTACK_CODE_UNREAD,
	USTACK_CODE_WHOLE,
	USTACK_CODE_PARTIAL,	/* the page next door is missing */
	USTACK_CODE_MISSING,
};

struct ustack_site {
	const struct ustack_mapping *mapping;
	struct ustack_rule rule;
	const struct ustack_signal_layout *signal;	/* set in a trampoline */
	u8 flags;			/* USTACK_WALK_CONFLICT and USTACK_WALK_CORRECTED */
	bool cacheable;			/* all of this holds wherever the file is mapped */
	enum ustack_reading reading;
	struct ustack_code code;
};

/* A call may be a function's last instruction, so a return address stands for the byte before. */
static inline u64 ustack_lookup_address(const struct ustack_walk *walk)
{
	return walk->state.registers.pc - !walk->state.exact;
}

#endif /* USTACK_CORE_SITE_H */
