/* SPDX-License-Identifier: GPL-2.0-only */
/* Bisection of a table of function starts that may not be as sorted as it claims. */
#ifndef USTACK_CORE_SEARCH_H
#define USTACK_CORE_SEARCH_H

#include "rule.h"

/* Enough for any 32-bit count. */
#define USTACK_SEARCH_LEVELS	32

struct ustack_reader;

/* The path of the last search, which the next one mostly shares. */
struct ustack_search {
	u32 levels;
	u32 probes[USTACK_SEARCH_LEVELS];
	u64 keys[USTACK_SEARCH_LEVELS];
};

struct ustack_found {
	u32 count;	/* entries that start at or before the address */
	u64 start;	/* of the last of them */
	u64 limit;	/* every address from the one sought up to here finds the same */
};

/* Reads the start address of entry @index. */
typedef enum ustack_fault ustack_key_fn(struct ustack_reader *reader, u32 index, u64 *key);

enum ustack_fault ustack_bisect(struct ustack_reader *reader, struct ustack_search *search,
				ustack_key_fn *read_key, u32 count, u64 address,
				struct ustack_found *found);

/* A rule, and the ELF addresses [start, end) for which it is the answer. */
struct ustack_span {
	u64 start;
	u64 end;
	struct ustack_rule rule;
};

static inline bool ustack_span_answers(const struct ustack_span *span, u64 address)
{
	return address >= span->start && address < span->end &&
	       span->rule.kind != USTACK_KIND_UNAVAILABLE;
}

#endif /* USTACK_CORE_SEARCH_H */
