/* SPDX-License-Identifier: GPL-2.0-only */
/* What a task carries from its first request until its stack is delivered. */
#ifndef _USTACK_SLOT_H
#define _USTACK_SLOT_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/types.h>

/* Each consumer has a seat, and each seat a bit in a slot's masks. */
#define USTACK_SEATS		62
#define USTACK_SEAT_MASK	GENMASK(USTACK_SEATS - 1, 0)
#define USTACK_SLOT_QUEUED	BIT(USTACK_SEATS)
#define USTACK_SLOT_PINS_MODULE	BIT(USTACK_SEATS + 1)

/*
 * Only the owning task and the interrupts that land on it use a slot, except
 * that a departing consumer clears its own bits from anywhere.
 */
struct ustack_slot {
	struct callback_head work;
	atomic_long_t state;		/* the seats still to be answered, and flags */
	unsigned long asked;		/* the seats that hold the cookie */
	u64 cookie;
	u64 exec_id;			/* the task's, at the first request */
	struct ustack_capture *capture;
	int may_capture;		/* there is none, and the answer has not begun */
	bool may_loop;			/* see loop_guard.c */
};

struct ustack_slot *ustack_slot_find(void);
struct ustack_slot *ustack_slot_claim(void);
bool ustack_slot_close(struct ustack_slot *slot);
unsigned long ustack_slots_forget_seat(int seat);
void ustack_slots_recall(void);
int ustack_slots_init(void);
void ustack_slots_exit(void);

#endif /* _USTACK_SLOT_H */
