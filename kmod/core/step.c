// SPDX-License-Identifier: GPL-2.0-only
/*
 * Applies a rule, a signal frame's layout or the frame pointer chain. A register
 * that cannot be recovered becomes unknown, and ends the walk only when a later
 * frame needs it. Addresses wrap as they do in the machine; the window checks them.
 */
#include "step.h"

/* The frame record: the caller's FP, then the return address. */
#define RECORD_RA	8
#define RECORD_SIZE	16

enum knowledge { KNOWN, UNKNOWN, UNREADABLE, LOST };

struct value {
	u64 bits;
	enum knowledge knowledge;
};

static struct value from_register(const struct ustack_walk_state *state, u32 reg, s64 offset)
{
	struct value value = { 0, UNKNOWN };
	u32 bit = ustack_register_bit(reg);

	if (state->registers.known & bit)
		value = (struct value){ state->registers.value[reg] + offset, KNOWN };
	else if (state->unreadable & bit)
		value.knowledge = UNREADABLE;
	else if (state->lost & bit)
		value.knowledge = LOST;
	return value;
}

static struct value load(struct ustack_walk *walk, u64 address)
{
	struct value value = { 0, KNOWN };

	if (!ustack_window_read(walk->stack, address, &value.bits, sizeof(value.bits)))
		value.knowledge = UNREADABLE;
	else if (walk->arch->big_endian != USTACK_NATIVE_BIG_ENDIAN)
		value.bits = __builtin_bswap64(value.bits);
	return value;
}

static struct value load_from(struct ustack_walk *walk, struct value address)
{
	return address.knowledge == KNOWN ? load(walk, address.bits) : address;
}

/* Ends the walk for want of @value. */
static int lacking(struct ustack_walk *walk, struct value value)
{
	walk->state.needed_lost = value.knowledge == LOST;
	return value.knowledge == UNREADABLE ? USTACK_STOP_UNREADABLE_STACK :
					       USTACK_STOP_UNSUPPORTED_RULE;
}

/* Makes the state that of a caller of which only PC and SP are known. */
static void enter_caller(struct ustack_walk *walk, u64 pc, u64 sp, bool exact)
{
	struct ustack_walk_state *state = &walk->state;

	state->registers.pc = exact ? pc : pc & ~walk->signature_mask;
	state->registers.value[walk->arch->sp] = sp;
	state->registers.known = ustack_register_bit(walk->arch->sp);
	state->unreadable = 0;
	state->lost = 0;
	state->exact = exact;
	state->sp_is_floor = false;
}

static void set_register(struct ustack_walk_state *state, u32 reg, struct value value)
{
	u32 bit = ustack_register_bit(reg);

	if (bit && value.knowledge == KNOWN) {
		state->registers.value[reg] = value.bits;
		state->registers.known |= bit;
	} else if (value.knowledge == UNREADABLE) {
		state->unreadable |= bit;
	} else if (value.knowledge == LOST) {
		state->lost |= bit;
	}
}

/* Where SP is only a floor, this frame's own record, at FP, tells the CFA better. */
static struct value cfa_from_record(struct ustack_walk *walk, const struct ustack_rule *rule,
				    struct value least)
{
	const struct ustack_place *fp = &rule->saved[USTACK_TRACK_FP];
	const struct ustack_place *ra = &rule->saved[USTACK_TRACK_RA];
	struct value cfa = from_register(&walk->state, walk->arch->tracked[USTACK_TRACK_FP],
					 -(s64)fp->offset);

	if (fp->kind != USTACK_PLACE_AT_CFA || ra->kind != USTACK_PLACE_AT_CFA ||
	    ra->offset != (s64)fp->offset + RECORD_RA || cfa.bits < least.bits)
		return least;
	return cfa;
}

static struct value find_cfa(struct ustack_walk *walk, const struct ustack_rule *rule)
{
	struct ustack_walk_state *state = &walk->state;
	struct value cfa = from_register(state, rule->cfa_register, rule->cfa_offset);
	struct value index;

	switch (rule->cfa_kind) {
	case USTACK_CFA_REGISTER:
		if (state->sp_is_floor && rule->cfa_register == walk->arch->sp)
			return cfa_from_record(walk, rule, cfa);
		return cfa;
	case USTACK_CFA_PLT:
		if ((s32)(state->registers.pc & 15) >= rule->cfa_addend)
			cfa.bits += 8;
		return cfa;
	case USTACK_CFA_INDEXED:
		index = from_register(state, rule->cfa_index, 0);
		if (index.knowledge != KNOWN)
			return index;
		cfa.bits += 8 * index.bits;
		break;
	default:
		break;
	}
	cfa = load_from(walk, cfa);
	cfa.bits += rule->cfa_addend;
	return cfa;
}

/*
 * After the epilogue of a realigned frame has popped FP, GCC's rules go on saying
 * "saved at FP + n". FP then points outside the frame, and all is restored.
 */
static bool is_stale(const struct ustack_walk *walk, const struct ustack_rule *rule,
		     const struct ustack_place *place, u64 cfa)
{
	const struct ustack_walk_state *state = &walk->state;
	struct value fp = from_register(state, place->base, 0);

	return state->exact && !(rule->marks & USTACK_MARK_SIGNAL) && fp.knowledge == KNOWN &&
	       place->base == walk->arch->tracked[USTACK_TRACK_FP] &&
	       (fp.bits < state->registers.value[walk->arch->sp] || fp.bits >= cfa);
}

static struct value recover(struct ustack_walk *walk, const struct ustack_rule *rule, u32 track,
			    u64 cfa)
{
	const struct ustack_place *place = &rule->saved[track];
	const struct ustack_walk_state *state = &walk->state;

	if (track >= USTACK_TRACK_EXTRA && rule->origin == USTACK_FROM_SFRAME)
		return (struct value){ 0, LOST };
	switch (place->kind) {
	case USTACK_PLACE_SAME:
		break;
	case USTACK_PLACE_AT_CFA:
		return load(walk, cfa + place->offset);
	case USTACK_PLACE_AT_REGISTER:
		if (track != USTACK_TRACK_RA && is_stale(walk, rule, place, cfa))
			break;
		return load_from(walk, from_register(state, place->base, place->offset));
	case USTACK_PLACE_IN_REGISTER:
		return from_register(state, place->base, place->offset);
	default:
		return (struct value){ 0, UNKNOWN };
	}
	return from_register(state, walk->arch->tracked[track], 0);
}

static bool makes_progress(const struct ustack_walk *walk, const struct ustack_rule *rule,
			   u64 caller_sp)
{
	const struct ustack_walk_state *state = &walk->state;
	u64 sp = state->registers.value[walk->arch->sp];
	u32 ra = rule->saved[USTACK_TRACK_RA].kind;

	/* Only an interrupted function can have its return address where the call left it. */
	if (ra == USTACK_PLACE_SAME && !state->exact)
		return false;
	if (caller_sp == sp)
		return state->exact && (walk->arch->link_register || ra == USTACK_PLACE_IN_REGISTER);
	return caller_sp > sp || (rule->marks & USTACK_MARK_SIGNAL);
}

int ustack_step_rule(struct ustack_walk *walk, const struct ustack_rule *rule)
{
	const struct ustack_arch *arch = walk->arch;
	struct value cfa, saved[USTACK_TRACKED];

	if (ustack_describes_signal(arch, rule))
		return ustack_step_signal(walk, arch->described_signal);
	cfa = find_cfa(walk, rule);
	if (cfa.knowledge != KNOWN)
		return lacking(walk, cfa);
	if (!makes_progress(walk, rule, cfa.bits - arch->cfa_bias))
		return USTACK_STOP_NO_PROGRESS;
	/* Backwards is by rising address in most frames, which suits the window. */
	for (u32 track = USTACK_TRACKED; track-- > 0;)
		saved[track] = recover(walk, rule, track, cfa.bits);
	if (saved[USTACK_TRACK_RA].knowledge != KNOWN)
		return lacking(walk, saved[USTACK_TRACK_RA]);

	enter_caller(walk, saved[USTACK_TRACK_RA].bits, cfa.bits - arch->cfa_bias,
		     rule->marks & USTACK_MARK_SIGNAL);
	for (u32 track = USTACK_TRACK_FP; track < USTACK_TRACKED; track++)
		set_register(&walk->state, arch->tracked[track], saved[track]);
	return USTACK_STEPPED;
}

int ustack_step_signal(struct ustack_walk *walk, const struct ustack_signal_layout *layout)
{
	u64 frame = walk->state.registers.value[walk->arch->sp];
	struct value sp, pc;

	/* The kernel's frame begins exactly at SP, so a floor is of no use. */
	if (walk->state.sp_is_floor)
		return USTACK_STOP_NO_RULE;
	pc = load(walk, frame + layout->pc);
	sp = load(walk, frame + layout->registers[walk->arch->sp]);
	if (sp.knowledge != KNOWN || pc.knowledge != KNOWN)
		return USTACK_STOP_UNREADABLE_STACK;
	/* The handler may have run on another stack, above or below. */
	if (sp.bits == frame)
		return USTACK_STOP_NO_PROGRESS;
	enter_caller(walk, pc.bits, sp.bits, true);
	for (u32 reg = 0; reg < USTACK_REGISTERS; reg++) {
		if (layout->registers[reg] && reg != walk->arch->sp)
			set_register(&walk->state, reg, load(walk, frame + layout->registers[reg]));
	}
	return USTACK_STEPPED;
}

static int step_back_chain(struct ustack_walk *walk, u64 sp)
{
	struct value caller_sp = load(walk, sp);
	struct value ra;

	if (caller_sp.knowledge != KNOWN)
		return USTACK_STOP_UNREADABLE_STACK;
	if (caller_sp.bits <= sp || caller_sp.bits % 8)
		return USTACK_STOP_NO_RULE;
	ra = load(walk, caller_sp.bits + walk->arch->back_chain_ra);
	if (ra.knowledge != KNOWN)
		return USTACK_STOP_UNREADABLE_STACK;
	enter_caller(walk, ra.bits, caller_sp.bits, false);
	return USTACK_STEPPED;
}

int ustack_step_chain(struct ustack_walk *walk)
{
	const struct ustack_arch *arch = walk->arch;
	struct ustack_walk_state *state = &walk->state;
	struct value fp = from_register(state, arch->tracked[USTACK_TRACK_FP], 0);
	u64 sp = state->registers.value[arch->sp];
	struct value caller_fp, ra;

	if (arch->chain == USTACK_CHAIN_BACK)
		return step_back_chain(walk, sp);
	/* A zero FP may end the chain or be any other value; it does not make a stack complete. */
	if (fp.knowledge != KNOWN || !fp.bits || fp.bits < sp || fp.bits % 8)
		return USTACK_STOP_NO_RULE;
	caller_fp = load(walk, fp.bits);
	ra = load(walk, fp.bits + RECORD_RA);
	if (caller_fp.knowledge != KNOWN || ra.knowledge != KNOWN)
		return USTACK_STOP_UNREADABLE_STACK;
	enter_caller(walk, ra.bits, fp.bits + RECORD_SIZE, false);
	set_register(state, arch->tracked[USTACK_TRACK_FP], caller_fp);
	state->sp_is_floor = arch->chain == USTACK_CHAIN_RECORD_ANYWHERE;
	return USTACK_STEPPED;
}
