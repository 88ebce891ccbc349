// SPDX-License-Identifier: GPL-2.0-only
/*
 * DWARF call frame instructions, run for the few columns that a rule has.
 * Expressions are matched against known shapes and never evaluated. Every
 * instruction consumes a byte, so the limits on record sizes bound each loop.
 */
#include "cfi.h"

enum {
	CFA_NOP			= 0x00,
	CFA_ADVANCE_LOC1	= 0x02,
	CFA_ADVANCE_LOC2	= 0x03,
	CFA_ADVANCE_LOC4	= 0x04,
	CFA_OFFSET_EXTENDED	= 0x05,
	CFA_RESTORE_EXTENDED	= 0x06,
	CFA_UNDEFINED		= 0x07,
	CFA_SAME_VALUE		= 0x08,
	CFA_REGISTER		= 0x09,
	CFA_REMEMBER_STATE	= 0x0a,
	CFA_RESTORE_STATE	= 0x0b,
	CFA_DEF_CFA		= 0x0c,
	CFA_DEF_CFA_REGISTER	= 0x0d,
	CFA_DEF_CFA_OFFSET	= 0x0e,
	CFA_DEF_CFA_EXPRESSION	= 0x0f,
	CFA_EXPRESSION		= 0x10,
	CFA_OFFSET_EXTENDED_SF	= 0x11,
	CFA_DEF_CFA_SF		= 0x12,
	CFA_DEF_CFA_OFFSET_SF	= 0x13,
	CFA_VAL_OFFSET		= 0x14,
	CFA_VAL_OFFSET_SF	= 0x15,
	CFA_VAL_EXPRESSION	= 0x16,
	CFA_NEGATE_RA_WITH_PC	= 0x2c,
	CFA_NEGATE_RA		= 0x2d,
	CFA_GNU_ARGS_SIZE	= 0x2e,
	/* These three carry an operand in their low bits. */
	CFA_ADVANCE_LOC		= 0x40,
	CFA_OFFSET		= 0x80,
	CFA_RESTORE		= 0xc0,
	CFA_OPERAND		= 0x3f,
};

enum {
	OP_DEREF	= 0x06,
	OP_AND		= 0x1a,
	OP_MUL		= 0x1e,
	OP_PLUS		= 0x22,
	OP_PLUS_UCONST	= 0x23,
	OP_SHL		= 0x24,
	OP_GE		= 0x2a,
	OP_LIT0		= 0x30,
	OP_BREG0	= 0x70,
};

/* Stands for any operand too large for a rule. */
#define OUT_OF_RANGE	((s64)1 << 32)

struct run {
	struct ustack_cursor *in;
	const struct ustack_arch *arch;
	const struct ustack_cie *cie;
	struct ustack_cfi_row *row;
	/* NULL in a CIE, which may neither advance nor remember. */
	struct ustack_cfi_machine *machine;
};

static __always_inline s64 take_unsigned(struct ustack_cursor *in)
{
	return ustack_min(ustack_take_uleb(in), OUT_OF_RANGE);
}

static s64 scale(const struct run *run, s64 factor)
{
	return ustack_fits_s32(factor) ? factor * run->cie->data_alignment : OUT_OF_RANGE;
}

static __always_inline int tracked_as(const struct run *run, u64 column)
{
	if (column == run->cie->ra_column)
		return USTACK_TRACK_RA;
	if (column >= USTACK_REGISTERS)
		return -1;
	for (int track = USTACK_TRACK_FP; track < USTACK_TRACKED; track++) {
		if (column == run->arch->tracked[track])
			return track;
	}
	return -1;
}

static void set_place(const struct run *run, u64 column, enum ustack_place_kind kind, u64 base,
		      s64 offset)
{
	struct ustack_place place = { .offset = offset, .kind = kind, .base = base };
	int track = tracked_as(run, column);

	/* s390x saves SP like any register, which only restates CFA minus the bias. */
	if (column == run->arch->sp && !run->arch->cfa_bias)
		run->row->sp_overridden = kind != USTACK_PLACE_SAME;
	if (track < 0)
		return;
	if (base >= USTACK_REGISTERS || !ustack_fits_s32(offset))
		place = (struct ustack_place){ .kind = USTACK_PLACE_UNKNOWN };
	run->row->rule.saved[track] = place;
	if (track == USTACK_TRACK_RA)
		run->row->ra_undefined = false;
}

static void set_at_cfa(const struct run *run, u64 column, s64 factor)
{
	set_place(run, column, USTACK_PLACE_AT_CFA, 0, scale(run, factor));
}

static void set_unknown(const struct run *run, u64 column)
{
	set_place(run, column, USTACK_PLACE_UNKNOWN, 0, 0);
}

/* The register's value is CFA + offset. For SP and 0 that is the default. */
static void set_value(const struct run *run, u64 column, s64 factor)
{
	if (column == run->arch->sp && !factor)
		run->row->sp_overridden = false;
	else
		set_unknown(run, column);
}

static void restore(const struct run *run, u64 column)
{
	const struct ustack_cfi_row *initial = &run->cie->initial;
	int track = tracked_as(run, column);

	if (column == run->arch->sp)
		run->row->sp_overridden = initial->sp_overridden;
	if (track >= 0)
		run->row->rule.saved[track] = initial->rule.saved[track];
	if (track == USTACK_TRACK_RA)
		run->row->ra_undefined = initial->ra_undefined;
}

static void set_cfa(struct ustack_cfi_row *row, u64 base, s64 offset)
{
	row->cfa_unsupported = base >= USTACK_REGISTERS || !ustack_fits_s32(offset);
	row->rule.cfa_kind = USTACK_CFA_REGISTER;
	row->rule.cfa_register = base;
	row->rule.cfa_offset = offset;
	row->rule.cfa_index = 0;
	row->rule.cfa_addend = 0;
}

/* Changing half of the CFA means something only while it is a register plus an offset. */
static void amend_cfa(struct ustack_cfi_row *row, u64 base, s64 offset)
{
	if (row->cfa_unsupported || row->rule.cfa_kind != USTACK_CFA_REGISTER)
		row->cfa_unsupported = true;
	else
		set_cfa(row, base, offset);
}

/* Splits off the expression at @in, so that reading past its end spoils only the match. */
static struct ustack_cursor take_expression(struct ustack_cursor *in)
{
	u64 size = ustack_take_uleb(in);
	struct ustack_cursor expression = *in;

	ustack_skip(in, size);
	expression.end = ustack_min(in->position, in->end);
	return expression;
}

static bool matched(struct ustack_cursor *in, const struct ustack_cursor *expression)
{
	if (expression->fault == USTACK_FAULT_UNAVAILABLE)
		ustack_cursor_fail(in, USTACK_FAULT_UNAVAILABLE);
	return !expression->fault && expression->position == expression->end;
}

static void expect(struct ustack_cursor *expression, const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (ustack_take_byte(expression) != bytes[i])
			ustack_cursor_fail(expression, USTACK_FAULT_CFA_SHAPE);
	}
}

/* After "base, pc": base + (((pc & 15) >= threshold) << 3). */
static void match_plt(struct ustack_cursor *expression, struct ustack_rule *rule)
{
	static const u8 before[] = { 0, OP_LIT0 + 15, OP_AND };
	static const u8 after[] = { OP_GE, OP_LIT0 + 3, OP_SHL, OP_PLUS };

	expect(expression, before, sizeof(before));
	rule->cfa_kind = USTACK_CFA_PLT;
	rule->cfa_addend = ustack_take_byte(expression) - OP_LIT0;
	if (rule->cfa_addend < 0 || rule->cfa_addend > 15 ||
	    !ustack_fits_s32((s64)rule->cfa_offset + 8))
		ustack_cursor_fail(expression, USTACK_FAULT_CFA_SHAPE);
	expect(expression, after, sizeof(after));
}

/* After a load: nothing, or a constant to add. */
static void match_addend(struct ustack_cursor *expression, struct ustack_rule *rule)
{
	s64 addend;

	if (expression->position == expression->end)
		return;
	if (ustack_take_byte(expression) != OP_PLUS_UCONST)
		ustack_cursor_fail(expression, USTACK_FAULT_CFA_SHAPE);
	addend = take_unsigned(expression);
	if (!ustack_fits_s32(addend))
		ustack_cursor_fail(expression, USTACK_FAULT_CFA_SHAPE);
	rule->cfa_addend = addend;
}

static void match_cfa(const struct run *run)
{
	static const u8 scaled_load[] = { 0, OP_LIT0 + 8, OP_MUL, OP_PLUS, OP_DEREF };
	struct ustack_cursor expression = take_expression(run->in);
	struct ustack_rule *rule = &run->row->rule;
	u8 base = ustack_take_byte(&expression) - OP_BREG0;
	u8 next;

	set_cfa(run->row, base, ustack_take_sleb(&expression));
	if (expression.position != expression.end) {
		next = ustack_take_byte(&expression);
		if (next == OP_DEREF) {
			rule->cfa_kind = USTACK_CFA_LOADED;
			match_addend(&expression, rule);
		} else if (!run->arch->link_register &&
			   next == OP_BREG0 + run->arch->tracked[USTACK_TRACK_RA]) {
			match_plt(&expression, rule);
		} else if ((u8)(next - OP_BREG0) < USTACK_REGISTERS) {
			rule->cfa_kind = USTACK_CFA_INDEXED;
			rule->cfa_index = next - OP_BREG0;
			expect(&expression, scaled_load, sizeof(scaled_load));
			match_addend(&expression, rule);
		} else {
			ustack_cursor_fail(&expression, USTACK_FAULT_CFA_SHAPE);
		}
	}
	if (!matched(run->in, &expression))
		run->row->cfa_unsupported = true;
}

/* Of the expressions for a register, only "base + offset" is known. */
static void match_place(const struct run *run, u64 column, enum ustack_place_kind kind)
{
	struct ustack_cursor expression = take_expression(run->in);
	u8 base = ustack_take_byte(&expression) - OP_BREG0;
	s64 offset = ustack_take_sleb(&expression);

	if (matched(run->in, &expression))
		set_place(run, column, kind, base, offset);
	else
		set_unknown(run, column);
}

/* The instructions whose first operand is the register that they describe. */
static void describe_register(const struct run *run, u8 opcode)
{
	struct ustack_cursor *in = run->in;
	u64 column = ustack_take_uleb(in);

	switch (opcode) {
	case CFA_OFFSET_EXTENDED:
		set_at_cfa(run, column, take_unsigned(in));
		break;
	case CFA_OFFSET_EXTENDED_SF:
		set_at_cfa(run, column, ustack_take_sleb(in));
		break;
	case CFA_RESTORE_EXTENDED:
		restore(run, column);
		break;
	case CFA_UNDEFINED:
		set_unknown(run, column);
		if (column == run->cie->ra_column)
			run->row->ra_undefined = true;
		break;
	case CFA_SAME_VALUE:
		set_place(run, column, USTACK_PLACE_SAME, 0, 0);
		break;
	case CFA_REGISTER:
		set_place(run, column, USTACK_PLACE_IN_REGISTER, ustack_take_uleb(in), 0);
		break;
	case CFA_EXPRESSION:
		match_place(run, column, USTACK_PLACE_AT_REGISTER);
		break;
	case CFA_VAL_EXPRESSION:
		match_place(run, column, USTACK_PLACE_IN_REGISTER);
		break;
	case CFA_VAL_OFFSET:
		set_value(run, column, take_unsigned(in));
		break;
	case CFA_VAL_OFFSET_SF:
		set_value(run, column, ustack_take_sleb(in));
		break;
	default:
		ustack_cursor_fail(in, USTACK_FAULT_OPCODE);
	}
}

static void remember_state(const struct run *run)
{
	struct ustack_cfi_machine *machine = run->machine;

	if (!machine || machine->depth == USTACK_MAX_REMEMBERED)
		ustack_cursor_fail(run->in, USTACK_FAULT_STATE_STACK);
	else
		machine->remembered[machine->depth++] = machine->row;
}

static void restore_state(const struct run *run)
{
	struct ustack_cfi_machine *machine = run->machine;

	if (!machine || !machine->depth)
		ustack_cursor_fail(run->in, USTACK_FAULT_STATE_STACK);
	else
		machine->row = machine->remembered[--machine->depth];
}

/* Runs one instruction. Returns by how many units it advances the location. */
static __always_inline u32 execute(const struct run *run)
{
	struct ustack_cfi_row *row = run->row;
	struct ustack_cursor *in = run->in;
	u8 opcode = ustack_take_byte(in);
	u64 base;

	switch (opcode & ~CFA_OPERAND) {
	case CFA_ADVANCE_LOC:
		return opcode & CFA_OPERAND;
	case CFA_OFFSET:
		set_at_cfa(run, opcode & CFA_OPERAND, take_unsigned(in));
		return 0;
	case CFA_RESTORE:
		restore(run, opcode & CFA_OPERAND);
		return 0;
	default:
		break;
	}

	switch (opcode) {
	case CFA_NOP:
		break;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		return ustack_take(in, 1 << (opcode - CFA_ADVANCE_LOC1));
	case CFA_REMEMBER_STATE:
		remember_state(run);
		break;
	case CFA_RESTORE_STATE:
		restore_state(run);
		break;
	case CFA_DEF_CFA:
		base = ustack_take_uleb(in);
		set_cfa(row, base, take_unsigned(in));
		break;
	case CFA_DEF_CFA_SF:
		base = ustack_take_uleb(in);
		set_cfa(row, base, scale(run, ustack_take_sleb(in)));
		break;
	case CFA_DEF_CFA_REGISTER:
		amend_cfa(row, ustack_take_uleb(in), row->rule.cfa_offset);
		break;
	case CFA_DEF_CFA_OFFSET:
		amend_cfa(row, row->rule.cfa_register, take_unsigned(in));
		break;
	case CFA_DEF_CFA_OFFSET_SF:
		amend_cfa(row, row->rule.cfa_register, scale(run, ustack_take_sleb(in)));
		break;
	case CFA_DEF_CFA_EXPRESSION:
		match_cfa(run);
		break;
	case CFA_NEGATE_RA:
	case CFA_NEGATE_RA_WITH_PC:
		row->rule.marks ^= USTACK_MARK_SIGNED_RA;
		break;
	case CFA_GNU_ARGS_SIZE:
		ustack_take_uleb(in);
		break;
	default:
		describe_register(run, opcode);
	}
	return 0;
}

/* Runs one row's instructions. Returns the row's size, or 0 if they were the last. */
static u64 run_to_advance(const struct run *run)
{
	u32 units = 0;

	while (!units && run->in->position < run->in->end)
		units = execute(run);
	return (u64)units * run->cie->code_alignment;
}

void ustack_cfi_run_cie(struct ustack_reader *reader, struct ustack_cursor *in,
			struct ustack_cie *cie)
{
	const struct run run = { in, reader->elf->arch, cie, &cie->initial, NULL };

	cie->initial.rule.kind = USTACK_KIND_STEP;
	cie->initial.rule.origin = USTACK_FROM_EH_FRAME;
	cie->initial.cfa_unsupported = true;
	if (run_to_advance(&run))
		ustack_cursor_fail(in, USTACK_FAULT_CIE);
}

void ustack_cfi_rewind(struct ustack_eh_state *state)
{
	struct ustack_cfi_machine *machine = &state->machine;

	machine->position = state->fde.program;
	machine->location = state->fde.start;
	machine->next_location = state->fde.start;
	machine->depth = 0;
	machine->row = state->cies[state->cie].initial;
}

static void row_to_rule(const struct run *run, struct ustack_rule *rule)
{
	const struct ustack_cfi_row *row = run->row;
	struct ustack_place *ra = &rule->saved[USTACK_TRACK_RA];
	enum ustack_fault fault = USTACK_FAULT_NONE;

	if (row->ra_undefined) {
		ustack_rule_reset(rule, USTACK_KIND_OUTERMOST);
		rule->origin = USTACK_FROM_EH_FRAME;
		return;
	}
	*rule = row->rule;
	if (ra->kind == USTACK_PLACE_SAME &&
	    run->cie->ra_column != run->arch->tracked[USTACK_TRACK_RA]) {
		ra->kind = USTACK_PLACE_IN_REGISTER;
		ra->base = run->cie->ra_column;
	}
	if (row->cfa_unsupported)
		fault = USTACK_FAULT_CFA_SHAPE;
	else if (ra->kind == USTACK_PLACE_UNKNOWN ||
		 (ra->kind == USTACK_PLACE_SAME && !run->arch->link_register))
		fault = USTACK_FAULT_RA_SHAPE;
	else if (row->sp_overridden && !ustack_describes_signal(run->arch, rule))
		fault = USTACK_FAULT_SP_RULE;
	if (fault)
		ustack_rule_fail(rule, USTACK_FROM_EH_FRAME, fault);
	else if (run->arch->mend_rule)
		run->arch->mend_rule(rule);
}

u64 ustack_cfi_row_at(struct ustack_reader *reader, u64 address, struct ustack_rule *rule)
{
	struct ustack_eh_state *state = &reader->eh;
	struct ustack_cfi_machine *machine = &state->machine;
	struct ustack_cursor in = ustack_eh_cursor(reader, 0);
	const struct run run = {
		&in, reader->elf->arch, &state->cies[state->cie], &machine->row, machine
	};

	if (address < machine->location)
		ustack_cfi_rewind(state);
	in.position = machine->position;
	in.end = state->fde.program_end;
	if (in.end - state->fde.program > USTACK_MAX_FDE_BYTES)
		ustack_cursor_fail(&in, USTACK_FAULT_TOO_LARGE);

	while (!in.fault && machine->next_location <= address) {
		u64 advance;

		machine->location = machine->next_location;
		advance = run_to_advance(&run);
		machine->next_location = advance ? ustack_end_of(machine->location, advance) :
						   USTACK_NO_LIMIT;
	}
	reader->work += in.position - machine->position;
	machine->position = in.position;

	if (in.fault) {
		ustack_cfi_rewind(state);
		ustack_rule_fail(rule, USTACK_FROM_EH_FRAME, in.fault);
		return state->fde.end;
	}
	row_to_rule(&run, rule);
	return ustack_min(machine->next_location, state->fde.end);
}
