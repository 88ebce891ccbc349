/* SPDX-License-Identifier: GPL-2.0-only */
/* What the code at the current frame's PC says where tables say nothing, or mislead. */
#ifndef USTACK_CORE_CODE_H
#define USTACK_CORE_CODE_H

#include "walk.h"

/*
 * Sets @layout if the frame is a signal trampoline's, and clears it otherwise.
 * Returns false if the code could not be read.
 */
bool ustack_find_trampoline(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			    const struct ustack_signal_layout **layout);

/*
 * Sets @found if the PC, which is exact, lies around the system call of the C
 * library's clone(). Returns false if the code could not be read.
 */
bool ustack_find_clone(struct ustack_walk *walk, const struct ustack_mapping *mapping, bool *found);

/*
 * Sets @size to that of the landing pad at the PC, which is exact, or to 0.
 * Returns false if the code could not be read.
 */
bool ustack_find_landing_pad(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			     u32 *size);

/* Gives the rule in a PLT stub, or in a vDSO that has no tables. */
bool ustack_rule_from_code(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			   struct ustack_rule *rule);

#endif /* USTACK_CORE_CODE_H */
