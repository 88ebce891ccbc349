// SPDX-License-Identifier: GPL-2.0-only
/* Which table answers at an address, and what fills the holes of both. */
#include "reader.h"

void ustack_reader_init(struct ustack_reader *reader, const struct ustack_elf *elf,
			const struct ustack_index *index,
			struct ustack_window *const windows[USTACK_STREAMS])
{
	reader->elf = elf;
	reader->index = index;
	memcpy(reader->windows, windows, sizeof(reader->windows));
	reader->work = 0;

	/* These say that the rest, some kilobytes, is not in use. */
	reader->sframe.header = (struct ustack_sframe_header){ 0 };
	reader->sframe.search.depth = 0;
	reader->sframe.fde_number = 0;
	reader->sframe.span.end = 0;
	reader->eh.search.depth = 0;
	reader->eh.cies[0].position = 0;
	reader->eh.cies[1].position = 0;
	reader->eh.cie = 0;
	reader->eh.fde_number = 0;
	reader->eh.span.end = 0;
}

/* A rule that lasts until the reader's next lookup, and the ELF address at which it ends. */
struct answer {
	const struct ustack_rule *rule;
	u64 end;
};

static const struct ustack_rule hole = { .kind = USTACK_KIND_HOLE };
static const struct ustack_rule wrong_plt_row = {
	.kind = USTACK_KIND_HOLE,
	.origin = USTACK_FROM_SFRAME,
	.fault = USTACK_FAULT_KNOWN_WRONG,
};

/* GNU ld describes .plt.got, which pushes nothing, as if it had pushed a word. */
static bool is_wrong_plt_row(const struct ustack_reader *reader, const struct ustack_rule *rule)
{
	const struct ustack_arch *arch = reader->elf->arch;
	const struct ustack_sframe_fde *fde = &reader->sframe.fde;

	return arch == &ustack_arch_x86_64 && rule->kind == USTACK_KIND_STEP && fde->repeat &&
	       fde->nr_rows == 1 && rule->cfa_register == arch->sp && rule->cfa_offset == 16;
}

static struct answer ask_sframe(struct ustack_reader *reader, u64 address)
{
	const struct ustack_span *span = ustack_sframe_lookup(reader, address);

	if (is_wrong_plt_row(reader, &span->rule))
		return (struct answer){ &wrong_plt_row, span->end };
	return (struct answer){ &span->rule, span->end };
}

static struct answer ask_eh_frame(struct ustack_reader *reader, u64 address)
{
	const struct ustack_span *span = ustack_eh_lookup(reader, address);

	return (struct answer){ &span->rule, span->end };
}

/*
 * Assemblers drop some CFI without a word and write an ordinary row. That shows
 * only in @cfi, the .eh_frame rule for the address that SFrame has just answered.
 */
static bool is_mistranslated(const struct ustack_reader *reader, const struct ustack_rule *cfi)
{
	const struct ustack_arch *arch = reader->elf->arch;
	u8 version = reader->sframe.header.version;

	if (cfi->fault == USTACK_FAULT_SP_RULE)
		return true;
	if (version >= 3)
		return false;
	if (cfi->kind == USTACK_KIND_OUTERMOST)
		return true;
	if (cfi->kind != USTACK_KIND_STEP)
		return false;
	if (cfi->marks & USTACK_MARK_SIGNAL)
		return true;
	if (arch != &ustack_arch_s390x &&
	    cfi->saved[USTACK_TRACK_RA].kind == USTACK_PLACE_IN_REGISTER)
		return true;
	/* Version 1 also gets PLTs with IBT wrong, and takes any CFA register for SP. */
	return version == 1 && (reader->sframe.fde.repeat ||
				(cfi->cfa_register != arch->sp &&
				 cfi->cfa_register != arch->tracked[USTACK_TRACK_FP]));
}

/* How much a rule tells: a way on or a firm stop, then a fault, then nothing. */
static int worth(const struct ustack_rule *rule)
{
	if (rule->kind == USTACK_KIND_HOLE)
		return 0;
	return rule->kind == USTACK_KIND_BAD_TABLE ? 1 : 2;
}

static struct answer ask_both(struct ustack_reader *reader, bool sframe_first, u64 address)
{
	struct answer cfi = ask_eh_frame(reader, address);
	struct answer answer = ask_sframe(reader, address);
	int lead = worth(cfi.rule) - worth(answer.rule);

	answer.end = ustack_min(answer.end, cfi.end);
	if (answer.rule->kind == USTACK_KIND_UNAVAILABLE)
		return answer;
	if (cfi.rule->kind == USTACK_KIND_UNAVAILABLE || lead > 0 ||
	    (!lead && (!sframe_first || is_mistranslated(reader, cfi.rule))))
		answer.rule = cfi.rule;
	return answer;
}

/* Lets a known function entry split the hole at file offset @offset. Returns its new end. */
static u64 fill_entry(const struct ustack_elf *elf, u64 offset, u64 end,
		      const struct ustack_rule **rule)
{
	for (u32 i = 0; i < elf->nr_entries; i++) {
		if (elf->entries[i] == offset) {
			*rule = &elf->arch->entry_rule;
			return offset + 1;
		}
		if (elf->entries[i] > offset)
			end = ustack_min(end, elf->entries[i]);
	}
	return end;
}

/* The first segment that holds @offset, and in @end up to where that stays so. */
static const struct ustack_region *find_segment(const struct ustack_elf *elf, u64 offset, u64 *end)
{
	*end = USTACK_NO_LIMIT;
	for (u32 i = 0; i < elf->nr_segments; i++) {
		const struct ustack_region *segment = &elf->segments[i];

		if (offset - segment->offset < segment->size) {
			*end = ustack_min(*end, segment->offset + segment->size);
			return segment;
		}
		if (segment->offset > offset)
			*end = ustack_min(*end, segment->offset);
	}
	return NULL;
}

u64 ustack_borrow_rule(struct ustack_reader *reader, enum ustack_tables tables, u64 offset,
		       const struct ustack_rule **rule)
{
	struct answer answer = { &hole, USTACK_NO_LIMIT };
	u64 end, address;
	const struct ustack_region *segment = find_segment(reader->elf, offset, &end);

	*rule = &hole;
	if (!segment)
		return end;
	address = segment->address + (offset - segment->offset);
	if (tables == USTACK_TABLES_EH_FRAME)
		answer = ask_eh_frame(reader, address);
	else if (tables == USTACK_TABLES_SFRAME)
		answer = ask_sframe(reader, address);
	else if (tables != USTACK_TABLES_NONE)
		answer = ask_both(reader, tables == USTACK_TABLES_SFRAME_FIRST, address);

	*rule = answer.rule;
	end = offset + ustack_min(end - offset, answer.end - address);
	if (answer.rule->kind == USTACK_KIND_HOLE)
		return fill_entry(reader->elf, offset, end, rule);
	return end;
}

u64 ustack_lookup(struct ustack_reader *reader, enum ustack_tables tables, u64 offset,
		  struct ustack_rule *rule)
{
	const struct ustack_rule *found;
	u64 end = ustack_borrow_rule(reader, tables, offset, &found);

	*rule = *found;
	return end;
}
