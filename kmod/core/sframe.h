/* SPDX-License-Identifier: GPL-2.0-only */
/* The reader of SFrame versions 1 to 3. */
#ifndef USTACK_CORE_SFRAME_H
#define USTACK_CORE_SFRAME_H

#include "search.h"

/* What version 3 can count. The largest function seen has 14,341. */
#define USTACK_MAX_SFRAME_ROWS	65535

struct ustack_sframe_header {
	u64 fdes;		/* file offsets */
	u64 rows;
	u64 rows_end;
	u32 nr_fdes;
	u8 version;
	u8 flags;
	s8 fixed_fp;
	s8 fixed_ra;
};

struct ustack_sframe_fde {
	u64 start;		/* ELF address */
	u64 rows;		/* file offset */
	u32 size;
	u32 nr_rows;
	u8 start_width;
	u8 repeat;		/* rows describe blocks of this size; 0 if they do not */
	bool flexible;
	bool signal;
};

struct ustack_sframe_state {
	struct ustack_sframe_header header;	/* version 0 until it is read */
	struct ustack_search search;
	/* The FDE last used, if fde_number is not 0, and the row reached in it. */
	struct ustack_sframe_fde fde;
	u32 fde_number;
	u32 row_number;
	u64 row_position;
	u32 row_start;
	struct ustack_span span;
};

/* For tools that list the section: fills reader->sframe.header, then reads FDEs by index. */
enum ustack_fault ustack_sframe_open(struct ustack_reader *reader);
enum ustack_fault ustack_sframe_read_fde(struct ustack_reader *reader, u32 index,
					 struct ustack_sframe_fde *fde);

/*
 * What the section says at an ELF address, wrong rows included. The span is the
 * reader's, and lasts until the next call.
 */
const struct ustack_span *ustack_sframe_lookup(struct ustack_reader *reader, u64 address);

#endif /* USTACK_CORE_SFRAME_H */
