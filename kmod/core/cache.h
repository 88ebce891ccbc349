/* SPDX-License-Identifier: GPL-2.0-only */
/* The warm path: frames whose rules are plain and were seen before. */
#ifndef USTACK_CORE_CACHE_H
#define USTACK_CORE_CACHE_H

#include "step.h"

/* Keeps @rule, if it is plain, for the current frame, which lies in @mapping. */
void ustack_cache_store(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			const struct ustack_rule *rule);

/*
 * Emits and steps over frames for as long as all goes well, which may be not at
 * all. Returns true if it has emitted the outermost frame. What it leaves, a
 * failure included, the general step does, and to the same effect.
 */
bool ustack_cache_run(struct ustack_walk *walk, const struct ustack_mapping *mapping);

/* The known mapping that holds @address, or NULL. */
static inline const struct ustack_mapping *ustack_recent_mapping(const struct ustack_walk *walk,
								 u64 address)
{
	const struct ustack_mapping *mapping = walk->recent;

	for (u32 left = ustack_min(walk->nr_mappings, USTACK_RECENT_MAPPINGS); left; left--) {
		if (address >= mapping->start && address < mapping->end)
			return mapping;
		mapping++;
	}
	return NULL;
}

#endif /* USTACK_CORE_CACHE_H */
