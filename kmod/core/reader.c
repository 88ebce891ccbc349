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
static struct answer ask_sframe(struct ustack_reader *reader, u64 address)
{
	const struct ustack_span *span = ustack_sframe_lookup(reader, address);

	return (struct answer){ &span->rule, span->end };
}

static struct answer ask_eh_frame(struct ustack_reader *reader, u64 address)
{
	const struct ustack_span *span = ustack_eh_lookup(reader, address);

	return (struct answer){ &span->rule, span->end };
}

static bool same_place(const struct ustack_rule *a, const struct ustack_rule *b, u32 track)
{
	return a->saved[track].kind == b->saved[track].kind &&
	       a->saved[track].base == b->saved[track].base &&
	       a->saved[track].offset == b->saved[track].offset;
}

static bool same_cfa(const struct ustack_rule *a, const struct ustack_rule *b)
{
	return a->cfa_kind == b->cfa_kind && a->cfa_register == b->cfa_register &&
	       a->cfa_offset == b->cfa_offset && a->cfa_addend == b->cfa_addend;
}

/* Makes @rule the plain one that it gives at @address, and returns up to where it does. */
static u64 settle(struct ustack_rule *rule, u64 address)
{
	u64 entry = address & ~15ULL, threshold = entry + rule->cfa_addend;

	if (rule->cfa_kind != USTACK_CFA_PLT)
		return USTACK_NO_LIMIT;
	ustack_rule_settle(rule, address);
	return address < threshold ? threshold : ustack_end_of(entry, 16);
}

/* Whether both lead to the same caller at @address. Lowers @end to where that may change. */
static bool agree(const struct ustack_rule *a, const struct ustack_rule *b, u64 address, u64 *end)
{
	struct ustack_rule plain_a, plain_b;

	if (a->kind != b->kind || (a->marks ^ b->marks) & USTACK_MARK_SIGNAL ||
	    !same_place(a, b, USTACK_TRACK_RA) || !same_place(a, b, USTACK_TRACK_FP))
		return false;
	if (!same_place(a, b, USTACK_TRACK_SP) && !(a->marks & USTACK_MARK_SIGNAL))
		return false;
	if (same_cfa(a, b))
		return true;
	plain_a = *a;
	plain_b = *b;
	*end = ustack_min(*end, ustack_min(settle(&plain_a, address), settle(&plain_b, address)));
	return same_cfa(&plain_a, &plain_b);
}

static const struct ustack_rule *with_marks(struct ustack_reader *reader,
					    const struct ustack_rule *rule, u8 marks)
{
	if (!marks)
		return rule;
	reader->answer = *rule;
	reader->answer.marks |= marks;
	return &reader->answer;
}

/*
 * Assemblers and linkers derive .sframe from the same directives as .eh_frame, and
 * many have done so wrongly. So where the two differ, .eh_frame answers.
 */
static struct answer ask_both(struct ustack_reader *reader, bool sframe_first, u64 address)
{
	struct answer cfi = ask_eh_frame(reader, address);
	struct answer sframe = ask_sframe(reader, address);

	cfi.end = ustack_min(cfi.end, sframe.end);
	if (cfi.rule->kind == USTACK_KIND_UNAVAILABLE || sframe.rule->kind == USTACK_KIND_HOLE)
		return cfi;
	if (sframe.rule->kind == USTACK_KIND_UNAVAILABLE || cfi.rule->kind == USTACK_KIND_HOLE ||
	    cfi.rule->kind == USTACK_KIND_BAD_TABLE)
		cfi.rule = sframe.rule;
	else if (!agree(sframe.rule, cfi.rule, address, &cfi.end))
		cfi.rule = with_marks(reader, cfi.rule, USTACK_MARK_CONFLICT);
	else if (sframe_first)
		cfi.rule = with_marks(reader, sframe.rule, cfi.rule->marks & USTACK_MARK_EH_RETURN);
	return cfi;
}

/*
 * Assembly often has an FDE and no directive in it, which claims that SP never
 * moves. If the function begins by moving it, that row is false from there on.
 */
static void check_undescribed_prologue(struct ustack_reader *reader,
				       const struct ustack_region *segment, u64 address,
				       struct answer *answer)
{
	const struct ustack_arch *arch = reader->elf->arch;
	const struct ustack_eh_state *eh = &reader->eh;
	u8 code[USTACK_PROLOGUE_SIZE] = { 0 };
	u64 start = eh->fde.start - segment->address;
	u32 moved_at;

	if (!arch->sp_moves_after || eh->span.rule.kind != USTACK_KIND_STEP ||
	    eh->machine.location != eh->fde.start || eh->machine.next_location < eh->fde.end ||
	    !same_cfa(&eh->span.rule, &arch->entry_rule) || eh->fde.start < segment->address)
		return;
	if (!ustack_window_read(reader->windows[USTACK_STREAM_CODE], segment->offset + start, code,
				ustack_min(sizeof(code), segment->size - start))) {
		ustack_rule_fail(&reader->answer, USTACK_FROM_EH_FRAME, USTACK_FAULT_UNAVAILABLE);
		answer->rule = &reader->answer;
		return;
	}
	moved_at = arch->sp_moves_after(code);
	if (address - eh->fde.start < moved_at) {
		answer->end = ustack_min(answer->end, eh->fde.start + moved_at);
	} else if (moved_at) {
		ustack_rule_fail(&reader->answer, USTACK_FROM_EH_FRAME, USTACK_FAULT_FALSE_ROW);
		answer->rule = &reader->answer;
	}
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

	if (tables != USTACK_TABLES_NONE && tables != USTACK_TABLES_SFRAME &&
	    answer.rule->kind == USTACK_KIND_STEP)
		check_undescribed_prologue(reader, segment, address, &answer);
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
