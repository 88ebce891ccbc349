// SPDX-License-Identifier: GPL-2.0-only
/* Which table answers at an address, and what fills the holes of both. */
#include "reader.h"

void ustack_reader_init(struct ustack_reader *reader, const struct ustack_elf *elf,
			const struct ustack_index *index,
			struct ustack_window *const windows[USTACK_STREAMS])
{
	memset(reader, 0, sizeof(*reader));
	reader->elf = elf;
	reader->index = index;
	memcpy(reader->windows, windows, sizeof(reader->windows));
}

static void narrow(struct ustack_span *answer, const struct ustack_span *consulted)
{
	answer->end = ustack_min(answer->end, consulted->end);
}

/* GNU ld describes .plt.got, which pushes nothing, as if it had pushed a word. */
static bool is_wrong_plt_row(const struct ustack_reader *reader, const struct ustack_rule *rule)
{
	const struct ustack_arch *arch = reader->elf->arch;
	const struct ustack_sframe_fde *fde = &reader->sframe.fde;

	return arch == &ustack_arch_x86_64 && rule->kind == USTACK_KIND_STEP && fde->repeat &&
	       fde->nr_rows == 1 && rule->cfa_register == arch->sp && rule->cfa_offset == 16;
}

static void ask_sframe(struct ustack_reader *reader, struct ustack_span *answer)
{
	const struct ustack_span *span = ustack_sframe_lookup(reader, answer->start);

	narrow(answer, span);
	answer->rule = span->rule;
	if (is_wrong_plt_row(reader, &span->rule))
		ustack_rule_fail(&answer->rule, USTACK_FROM_SFRAME, USTACK_FAULT_KNOWN_WRONG);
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

static void ask_both(struct ustack_reader *reader, bool sframe_first, struct ustack_span *answer)
{
	const struct ustack_span *cfi = ustack_eh_lookup(reader, answer->start);
	int lead;

	narrow(answer, cfi);
	ask_sframe(reader, answer);
	if (answer->rule.kind == USTACK_KIND_UNAVAILABLE)
		return;
	lead = worth(&cfi->rule) - worth(&answer->rule);
	if (cfi->rule.kind == USTACK_KIND_UNAVAILABLE || lead > 0 ||
	    (!lead && (!sframe_first || is_mistranslated(reader, &cfi->rule))))
		answer->rule = cfi->rule;
}

/* Lets a known function entry split the hole at file offset @offset. Returns its new end. */
static u64 fill_entry(const struct ustack_elf *elf, u64 offset, u64 end, struct ustack_rule *rule)
{
	for (u32 i = 0; i < elf->nr_entries; i++) {
		if (elf->entries[i] == offset) {
			*rule = elf->arch->entry_rule;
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

u64 ustack_lookup(struct ustack_reader *reader, enum ustack_tables tables, u64 offset,
		  struct ustack_rule *rule)
{
	u64 end;
	const struct ustack_region *segment = find_segment(reader->elf, offset, &end);
	struct ustack_span answer = { .rule.kind = USTACK_KIND_HOLE };
	const struct ustack_span *cfi;

	if (!segment) {
		*rule = answer.rule;
		return end;
	}
	answer.start = segment->address + (offset - segment->offset);
	answer.end = answer.start + (end - offset);

	switch (tables) {
	case USTACK_TABLES_SFRAME:
		ask_sframe(reader, &answer);
		break;
	case USTACK_TABLES_EH_FRAME:
		cfi = ustack_eh_lookup(reader, answer.start);
		narrow(&answer, cfi);
		answer.rule = cfi->rule;
		break;
	case USTACK_TABLES_SFRAME_FIRST:
	case USTACK_TABLES_EH_FRAME_FIRST:
		ask_both(reader, tables == USTACK_TABLES_SFRAME_FIRST, &answer);
		break;
	default:
		break;
	}

	*rule = answer.rule;
	end = offset + (answer.end - answer.start);
	return rule->kind == USTACK_KIND_HOLE ? fill_entry(reader->elf, offset, end, rule) : end;
}
