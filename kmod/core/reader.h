/* SPDX-License-Identifier: GPL-2.0-only */
/* The direct lookup: from a file offset to a rule, straight from the file's tables. */
#ifndef USTACK_CORE_READER_H
#define USTACK_CORE_READER_H

#include "eh_frame.h"
#include "elf.h"
#include "sframe.h"

/* A reader follows this many places in a file at once. */
enum ustack_stream {
	USTACK_STREAM_SFRAME_FDES,
	USTACK_STREAM_SFRAME_ROWS,
	USTACK_STREAM_EH_SEARCH,
	USTACK_STREAM_EH_RECORDS,
	USTACK_STREAM_CODE,
	USTACK_STREAMS,
};

/* Too large for a kernel stack. Only @work is for the caller to look at. */
struct ustack_reader {
	const struct ustack_elf *elf;
	const struct ustack_index *index;
	struct ustack_window *windows[USTACK_STREAMS];
	/* Table bytes decoded since ustack_reader_init(). */
	u64 work;
	struct ustack_sframe_state sframe;
	struct ustack_eh_state eh;
	struct ustack_rule answer;	/* where that is neither table's rule as it stands */
};

/*
 * All @windows show the same file. They may be one and the same, at the price
 * of many more refills. @index is NULL unless ustack_elf_needs_index(); lookups
 * that need it and lack it are unavailable.
 */
void ustack_reader_init(struct ustack_reader *reader, const struct ustack_elf *elf,
			const struct ustack_index *index,
			struct ustack_window *const windows[USTACK_STREAMS]);

/*
 * Gives the rule at file offset @offset. Failures are kinds of rule. Returns an
 * offset past @offset up to which the answer is the same. A reader resumes where
 * it stopped, so ascending lookups are cheap; answers never depend on the order.
 */
u64 ustack_lookup(struct ustack_reader *reader, enum ustack_tables tables, u64 offset,
		  struct ustack_rule *rule);

/* The same without a copy: the rule lasts until the reader's next lookup. */
u64 ustack_borrow_rule(struct ustack_reader *reader, enum ustack_tables tables, u64 offset,
		       const struct ustack_rule **rule);

/* libLLVM has about 150,000. Past this, what is not indexed is a bad table. */
#define USTACK_MAX_INDEXED_FDES	(1U << 19)

/* Stands in for a missing .eh_frame_hdr. One block, with no pointers. */
struct ustack_index {
	u32 count;
	u32 fault;		/* why it does not cover all of .eh_frame */
	/* Then @count pairs of s32, both from .eh_frame's start: function, FDE. */
};

/*
 * Measure, allocate @size bytes, build. Each passes over .eh_frame once, and
 * returns false if the file was unavailable.
 */
bool ustack_index_measure(struct ustack_reader *reader, size_t *size);
bool ustack_index_build(struct ustack_reader *reader, struct ustack_index *index, size_t size);

#endif /* USTACK_CORE_READER_H */
