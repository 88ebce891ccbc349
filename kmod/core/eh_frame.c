// SPDX-License-Identifier: GPL-2.0-only
/* The records of .eh_frame, and the way from an address to its FDE. */
#include "cfi.h"

#define POINTER_FORMAT		0x0f
#define POINTER_ABSOLUTE	0x00
#define POINTER_ULEB		0x01
#define POINTER_U16		0x02
#define POINTER_U32		0x03
#define POINTER_U64		0x04
#define POINTER_SLEB		0x09
#define POINTER_S16		0x0a
#define POINTER_S32		0x0b
#define POINTER_S64		0x0c
#define POINTER_PCREL		0x10

/* "zPLRSBG" has every letter there is. */
#define MAX_AUGMENTATION	8

static u64 take_encoded(struct ustack_cursor *in, u8 encoding)
{
	switch (encoding & POINTER_FORMAT) {
	case POINTER_S32:
		return ustack_take_signed(in, 4);
	case POINTER_U32:
		return ustack_take(in, 4);
	case POINTER_ABSOLUTE:
	case POINTER_U64:
	case POINTER_S64:
		return ustack_take(in, 8);
	case POINTER_S16:
		return ustack_take_signed(in, 2);
	case POINTER_U16:
		return ustack_take(in, 2);
	case POINTER_SLEB:
		return ustack_take_sleb(in);
	case POINTER_ULEB:
		return ustack_take_uleb(in);
	default:
		ustack_cursor_fail(in, USTACK_FAULT_ENCODING);
		return 0;
	}
}

/* Takes a record's length, and confines the cursor to the record. */
static void enter_record(struct ustack_cursor *in)
{
	u64 size = ustack_take(in, 4);

	if (ustack_cursor_has(in, size))
		in->end = in->position + size;
}

static void take_augmentation(struct ustack_cursor *in, const char *letters,
			      struct ustack_cie *cie)
{
	u64 size = ustack_take_uleb(in);
	struct ustack_cursor data = *in;

	ustack_skip(in, size);
	data.end = ustack_min(in->position, in->end);
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			cie->pointer_encoding = ustack_take_byte(&data);
			break;
		case 'P':
			take_encoded(&data, ustack_take_byte(&data));
			break;
		case 'L':
			ustack_skip(&data, 1);
			break;
		case 'S':
			cie->initial.rule.marks = USTACK_MARK_SIGNAL;
			break;
		case 'B':	/* arm64: signs with the B key */
		case 'G':	/* arm64: tags its stack */
			break;
		default:
			ustack_cursor_fail(&data, USTACK_FAULT_CIE);
		}
	}
	ustack_cursor_fail(in, data.fault);
}

static enum ustack_fault parse_cie(struct ustack_reader *reader, u64 position,
				   struct ustack_cie *cie)
{
	struct ustack_cursor in = ustack_eh_cursor(reader, position);
	char letters[MAX_AUGMENTATION + 1] = "";
	u64 id, code_alignment, ra_column;
	s64 data_alignment;
	u8 version;

	memset(cie, 0, sizeof(*cie));
	enter_record(&in);
	id = ustack_take(&in, 4);
	version = ustack_take_byte(&in);
	for (u32 i = 0; i < MAX_AUGMENTATION && (!i || letters[i - 1]); i++)
		letters[i] = ustack_take_byte(&in);
	code_alignment = ustack_take_uleb(&in);
	data_alignment = ustack_take_sleb(&in);
	ra_column = version == 1 ? ustack_take_byte(&in) : ustack_take_uleb(&in);
	if (in.fault)
		return in.fault;
	if (id || (version != 1 && version != 3) || letters[MAX_AUGMENTATION - 1] ||
	    (letters[0] && letters[0] != 'z') || !code_alignment || code_alignment >> 32 ||
	    !ustack_fits_s32(data_alignment) || ra_column >= USTACK_REGISTERS)
		return USTACK_FAULT_CIE;
	if (in.end - position > USTACK_MAX_CIE_BYTES)
		return USTACK_FAULT_TOO_LARGE;
	reader->work += in.end - position;

	cie->code_alignment = code_alignment;
	cie->data_alignment = data_alignment;
	cie->ra_column = ra_column;
	cie->augmented = letters[0];
	if (cie->augmented)
		take_augmentation(&in, letters + 1, cie);
	if (cie->pointer_encoding & ~(POINTER_FORMAT | POINTER_PCREL))
		ustack_cursor_fail(&in, USTACK_FAULT_ENCODING);
	ustack_cfi_run_cie(reader, &in, cie);
	if (!in.fault)
		cie->position = position;
	return in.fault;
}

static enum ustack_fault use_cie(struct ustack_reader *reader, u64 position)
{
	struct ustack_eh_state *state = &reader->eh;

	if (state->cies[state->cie].position != position)
		state->cie ^= 1;
	if (state->cies[state->cie].position == position)
		return USTACK_FAULT_NONE;
	return parse_cie(reader, position, &state->cies[state->cie]);
}

enum ustack_fault ustack_eh_parse_fde(struct ustack_reader *reader, u64 position,
				      struct ustack_eh_fde *fde)
{
	const struct ustack_region *section = &reader->elf->eh_frame;
	struct ustack_cursor in = ustack_eh_cursor(reader, position);
	const struct ustack_cie *cie;
	enum ustack_fault fault;
	u64 cie_distance;

	/* The machine's CIE may be about to go. */
	reader->eh.fde_number = 0;
	if (position < section->offset)
		return USTACK_FAULT_TRUNCATED;
	enter_record(&in);
	cie_distance = ustack_take(&in, 4);
	if (in.fault)
		return in.fault;
	/* No file has a CIE at offset 0, where its ELF header is. */
	if (!cie_distance || cie_distance > position + 4 - section->offset ||
	    cie_distance == position + 4)
		return USTACK_FAULT_CIE;
	fault = use_cie(reader, position + 4 - cie_distance);
	if (fault)
		return fault;
	cie = &reader->eh.cies[reader->eh.cie];

	fde->start = 0;
	if (cie->pointer_encoding & POINTER_PCREL)
		fde->start = section->address + (in.position - section->offset);
	fde->start += take_encoded(&in, cie->pointer_encoding);
	fde->end = ustack_end_of(fde->start, take_encoded(&in, cie->pointer_encoding));
	reader->work += in.position - position;
	if (cie->augmented)
		ustack_skip(&in, ustack_take_uleb(&in));
	fde->program = in.position;
	fde->program_end = in.end;
	return in.fault;
}

u32 ustack_eh_count(const struct ustack_reader *reader)
{
	u64 size = reader->elf->eh_frame_hdr.size;

	if (size)
		return (size - USTACK_EH_HDR_SIZE) / sizeof(struct ustack_index_entry);
	return reader->index ? reader->index->count : 0;
}

/* The ELF addresses of a function and of its FDE, from the search table or the index. */
static enum ustack_fault read_entry(struct ustack_reader *reader, u32 index, u64 *function,
				    u64 *fde)
{
	const struct ustack_region *table = &reader->elf->eh_frame_hdr;
	const struct ustack_index_entry *entry;
	struct ustack_cursor in;

	if (!table->size) {
		entry = (const struct ustack_index_entry *)(reader->index + 1) + index;
		*function = reader->elf->eh_frame.address + entry->function;
		*fde = reader->elf->eh_frame.address + entry->fde;
		return USTACK_FAULT_NONE;
	}
	in = ustack_cursor_at(reader->windows[USTACK_STREAM_EH_SEARCH], reader->elf->arch,
			      table->offset + USTACK_EH_HDR_SIZE + index * sizeof(*entry),
			      table->offset + table->size);
	*function = table->address + ustack_take_signed(&in, 4);
	*fde = table->address + ustack_take_signed(&in, 4);
	return in.fault;
}

static enum ustack_fault read_start(struct ustack_reader *reader, u32 index, u64 *start)
{
	u64 fde;

	return read_entry(reader, index, start, &fde);
}

enum ustack_fault ustack_eh_read_fde(struct ustack_reader *reader, u32 index,
				     struct ustack_eh_fde *fde)
{
	const struct ustack_region *section = &reader->elf->eh_frame;
	enum ustack_fault fault;
	u64 function, address;

	fault = read_entry(reader, index, &function, &address);
	if (!fault)
		fault = ustack_eh_parse_fde(reader, section->offset + (address - section->address),
					    fde);
	if (!fault && fde->start != function)
		fault = USTACK_FAULT_MISMATCH;
	return fault;
}

static enum ustack_fault enter_fde(struct ustack_reader *reader, u32 number)
{
	struct ustack_eh_state *state = &reader->eh;
	enum ustack_fault fault;

	if (state->fde_number == number)
		return USTACK_FAULT_NONE;
	state->fde_number = 0;
	fault = ustack_eh_read_fde(reader, number - 1, &state->fde);
	if (fault)
		return fault;
	state->fde_number = number;
	ustack_cfi_rewind(state);
	return USTACK_FAULT_NONE;
}

static bool in_current_fde(const struct ustack_eh_state *state, u64 address)
{
	return state->fde_number && address >= state->fde.start && address < state->fde_limit;
}

/* Makes the FDE that holds @address the current one or, failing that, fills the span. */
static bool find_fde(struct ustack_reader *reader, u64 address)
{
	struct ustack_eh_state *state = &reader->eh;
	struct ustack_found found = { .limit = USTACK_NO_LIMIT };
	enum ustack_fault fault = reader->elf->eh_frame_fault;

	if (ustack_elf_needs_index(reader->elf) && !reader->index)
		fault = USTACK_FAULT_UNAVAILABLE;
	if (!fault)
		fault = ustack_bisect(reader, &state->search, read_start, ustack_eh_count(reader),
				      address, &found);
	if (!fault && found.count)
		fault = enter_fde(reader, found.count);
	if (!fault && found.count) {
		state->fde_limit = ustack_min(found.limit, state->fde.end);
		if (in_current_fde(state, address))
			return true;
	}

	/* What an incomplete index lacks may well be in the section. */
	if (!fault && reader->index)
		fault = reader->index->fault;
	state->span.end = found.limit;
	if (fault)
		ustack_rule_fail(&state->span.rule, USTACK_FROM_EH_FRAME, fault);
	else
		ustack_rule_reset(&state->span.rule, USTACK_KIND_HOLE);
	return false;
}

const struct ustack_span *ustack_eh_lookup(struct ustack_reader *reader, u64 address)
{
	struct ustack_eh_state *state = &reader->eh;
	struct ustack_span *span = &state->span;

	if (ustack_span_answers(span, address))
		return span;
	span->start = address;
	if (in_current_fde(state, address) || find_fde(reader, address))
		span->end = ustack_min(ustack_cfi_row_at(reader, address, &span->rule),
				       state->fde_limit);
	return span;
}
