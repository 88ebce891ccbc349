// SPDX-License-Identifier: GPL-2.0-only
/*
 * The limit that a search reports is the least key that it compared and found
 * greater. Up to there every address takes the same path, sorted table or not,
 * which is what lets the flat table agree with the direct lookup on any input.
 */
#include "search.h"

enum ustack_fault ustack_bisect(struct ustack_reader *reader, struct ustack_search *search,
				ustack_key_fn *read_key, u32 count, u64 address,
				struct ustack_found *found)
{
	u32 high = count;

	found->count = 0;
	found->start = 0;
	found->limit = USTACK_NO_LIMIT;
	for (u32 level = 0; found->count < high; level++) {
		u32 probe = found->count + (high - found->count) / 2;
		u64 key;

		if (level >= search->levels || search->probes[level] != probe) {
			enum ustack_fault fault = read_key(reader, probe, &key);

			if (fault)
				return fault;
			search->probes[level] = probe;
			search->keys[level] = key;
			search->levels = level + 1;
		}
		key = search->keys[level];
		if (key < found->start || key > found->limit)
			return USTACK_FAULT_UNSORTED;
		if (key <= address) {
			found->count = probe + 1;
			found->start = key;
		} else {
			high = probe;
			found->limit = key;
		}
	}
	return USTACK_FAULT_NONE;
}
