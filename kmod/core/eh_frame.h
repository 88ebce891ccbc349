/* SPDX-License-Identifier: GPL-2.0-only */
/* The reader of .eh_frame. */
#ifndef USTACK_CORE_EH_FRAME_H
#define USTACK_CORE_EH_FRAME_H

#include "search.h"

/* The largest seen are an FDE of 37,876 bytes, a CIE of 32, and one remembered state. */
#define USTACK_MAX_FDE_BYTES	(128 * 1024)
#define USTACK_MAX_CIE_BYTES	256
#define USTACK_MAX_REMEMBERED	8

/* The columns of a CFI row that we follow. */
struct ustack_cfi_row {
	struct ustack_rule rule;
	u32 saved_columns;	/* a bit for each one that is saved beside the CFA */
	bool cfa_unsupported;
	bool ra_undefined;
};

struct ustack_cie {
	u64 position;		/* file offset; 0 in an unused slot */
	u32 code_alignment;
	s32 data_alignment;
	u32 ra_column;
	u8 pointer_encoding;
	bool augmented;
	struct ustack_cfi_row initial;
};

struct ustack_eh_fde {
	u64 start;		/* ELF addresses */
	u64 end;
	u64 program;		/* file offsets */
	u64 program_end;
};

/* An FDE's instructions, run as far as the row that covers [location, next_location). */
struct ustack_cfi_machine {
	u64 position;
	u64 location;
	u64 next_location;
	u32 depth;
	struct ustack_cfi_row row;
	struct ustack_cfi_row remembered[USTACK_MAX_REMEMBERED];
};

struct ustack_eh_state {
	struct ustack_search search;
	/* C++ code alternates between two CIEs. The one in use is cies[cie]. */
	struct ustack_cie cies[2];
	u8 cie;
	/* The FDE last used, if fde_number is not 0. */
	u32 fde_number;
	struct ustack_eh_fde fde;
	/* Up to where, from its start, the search is known to lead to that FDE. */
	u64 fde_limit;
	struct ustack_cfi_machine machine;
	struct ustack_span span;
};

/* As ustack_sframe_lookup(). */
const struct ustack_span *ustack_eh_lookup(struct ustack_reader *reader, u64 address);

/* For tools that list the section: FDEs by their place in the search table. */
u32 ustack_eh_count(const struct ustack_reader *reader);
enum ustack_fault ustack_eh_read_fde(struct ustack_reader *reader, u32 index,
				     struct ustack_eh_fde *fde);

#endif /* USTACK_CORE_EH_FRAME_H */
