/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the .eh_frame reader share: records, instructions and the index. */
#ifndef USTACK_CORE_CFI_H
#define USTACK_CORE_CFI_H

#include "cursor.h"
#include "reader.h"

/* .eh_frame_hdr: four encodings, a pointer to .eh_frame and a count, then the table. */
#define USTACK_EH_HDR_SIZE	12

struct ustack_index_entry {
	s32 function;
	s32 fde;
};

static inline struct ustack_cursor ustack_eh_cursor(struct ustack_reader *reader, u64 position)
{
	const struct ustack_elf *elf = reader->elf;

	return ustack_cursor_at(reader->windows[USTACK_STREAM_EH_RECORDS], elf->arch, position,
				elf->eh_frame.offset + elf->eh_frame.size);
}

/* Reads the FDE at file offset @position, and makes its CIE the one in use. */
enum ustack_fault ustack_eh_parse_fde(struct ustack_reader *reader, u64 position,
				      struct ustack_eh_fde *fde);

/* Runs a CIE's instructions, which @in holds, into cie->initial. */
void ustack_cfi_run_cie(struct ustack_reader *reader, struct ustack_cursor *in,
			struct ustack_cie *cie);

/* Puts the machine before the first instruction of the current FDE. */
void ustack_cfi_rewind(struct ustack_eh_state *state);

/* Gives the current FDE's rule at @address, and returns the address at which it ends. */
u64 ustack_cfi_row_at(struct ustack_reader *reader, u64 address, struct ustack_rule *rule);

#endif /* USTACK_CORE_CFI_H */
