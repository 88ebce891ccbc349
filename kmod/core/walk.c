// SPDX-License-Identifier: GPL-2.0-only
/*
 * For each frame: find its mapping, emit it, find what leads to its caller, and
 * step. So the last frame of a stack is the one whose step failed.
 */
#include "cache.h"
#include "code.h"
#include "recent.h"

/* Loaders drop their own arguments by raising SP. */
#define INITIAL_STACK_SLACK	4096

/* A call may be a function's last instruction, so a return address stands for the byte before. */
static u64 lookup_address(const struct ustack_walk *walk)
{
	return walk->state.registers.pc - !walk->state.exact;
}

/* With nothing on the stack beyond what the ABI owes a callee, there can be no caller. */
static bool in_entry_stub(const struct ustack_walk *walk, const struct ustack_mapping *mapping)
{
	u64 sp = walk->state.registers.value[walk->arch->sp];

	return lookup_address(walk) + mapping->bias - mapping->entry_stub.offset <
			mapping->entry_stub.size &&
	       sp + walk->arch->cfa_bias - walk->start_stack <=
			(u64)INITIAL_STACK_SLACK + walk->arch->cfa_bias;
}

static int step_without_rule(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			     u8 *origin)
{
	struct ustack_rule rule;

	if (in_entry_stub(walk, mapping))
		return USTACK_STOP_COMPLETE;
	/* Anonymous code may use a stub's instructions for its own ends. */
	if (mapping->object && ustack_rule_from_code(walk, mapping, &rule)) {
		*origin = USTACK_FROM_ENTRY;
		return ustack_step_rule(walk, &rule);
	}
	/* In a hole the frame pointer may be a caller's, and following it would skip that caller. */
	if (mapping->kind != USTACK_MAPPING_NO_TABLES || !(walk->sources & USTACK_USE_FP))
		return USTACK_STOP_NO_RULE;
	*origin = USTACK_FROM_FP;
	return ustack_step_chain(walk);
}

/*
 * Whether the frame can be a trampoline's in spite of @rule. Where trampolines
 * have no CFI of their own, the vDSO's may have false CFI, and the byte before
 * any of them may be another function's.
 */
static bool may_hide_trampoline(const struct ustack_walk *walk,
				const struct ustack_mapping *mapping, const struct ustack_rule *rule)
{
	if (rule->kind != USTACK_KIND_STEP && rule->kind != USTACK_KIND_OUTERMOST)
		return true;
	return !walk->arch->described_signal && (mapping->vdso || !walk->state.exact);
}

/* Whether the frame is an interrupted one, and @rule says that its function has saved nothing. */
static bool looks_untouched(const struct ustack_walk *walk, const struct ustack_rule *rule)
{
	return walk->state.exact && rule->kind == USTACK_KIND_STEP &&
	       rule->cfa_offset == walk->arch->cfa_bias &&
	       rule->saved[USTACK_TRACK_RA].kind == USTACK_PLACE_SAME;
}

/*
 * Assembly that is not entered by a call, such as _start, states its own CFI
 * only after the landing pad. The pad changes nothing, so that rule holds at it
 * too. Returns whether @rule may be cached.
 */
static bool skip_landing_pad(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			     struct ustack_rule *rule)
{
	struct ustack_rule next = { .kind = USTACK_KIND_HOLE };
	u32 size;

	if (!ustack_find_landing_pad(walk, mapping, &size))
		return false;
	if (!size)
		return true;
	walk->ops->find_rule(walk, mapping, lookup_address(walk) + size + mapping->bias,
			     walk->tables, &next);
	if (next.kind == USTACK_KIND_STEP || next.kind == USTACK_KIND_OUTERMOST)
		*rule = next;
	return false;
}

/*
 * Parent and child leave clone's system call at one PC, and no table can
 * describe both. On x86-64 there is a hole; elsewhere, the parent's rule.
 */
static bool may_be_clone(const struct ustack_walk *walk, const struct ustack_rule *rule)
{
	return (walk->state.exact && rule->kind == USTACK_KIND_HOLE) || looks_untouched(walk, rule);
}

static void settle_clone(const struct ustack_walk *walk, struct ustack_rule *rule)
{
	const struct ustack_registers *registers = &walk->state.registers;
	u32 result = walk->arch->syscall_result;

	if (!(registers->known & ustack_register_bit(result)))
		ustack_rule_reset(rule, USTACK_KIND_UNSUPPORTED);
	else if (!registers->value[result])
		ustack_rule_reset(rule, USTACK_KIND_OUTERMOST);
	else if (rule->kind == USTACK_KIND_HOLE)
		*rule = walk->arch->entry_rule;
}

static int step_in_code(struct ustack_walk *walk, const struct ustack_mapping *mapping, u8 *origin)
{
	struct ustack_rule rule = { .kind = USTACK_KIND_HOLE };
	const struct ustack_signal_layout *layout = NULL;
	bool cacheable = walk->caching, in_clone = false;

	if (mapping->kind == USTACK_MAPPING_TABLES)
		walk->ops->find_rule(walk, mapping, lookup_address(walk) + mapping->bias,
				     walk->tables, &rule);
	if (rule.origin == USTACK_FROM_ENTRY && !walk->state.exact)
		ustack_rule_reset(&rule, USTACK_KIND_HOLE);
	if (may_hide_trampoline(walk, mapping, &rule))
		cacheable &= ustack_find_trampoline(walk, mapping, &layout) && !mapping->vdso;
	if (layout) {
		*origin = USTACK_FROM_SIGNAL;
		return ustack_step_signal(walk, layout);
	}
	if (looks_untouched(walk, &rule))
		cacheable &= skip_landing_pad(walk, mapping, &rule);
	if (may_be_clone(walk, &rule))
		cacheable &= ustack_find_clone(walk, mapping, &in_clone);
	if (in_clone)
		settle_clone(walk, &rule);
	else if (cacheable)
		ustack_cache_store(walk, mapping, &rule);

	switch (rule.kind) {
	case USTACK_KIND_STEP:
		*origin = rule.marks & USTACK_MARK_SIGNAL ? USTACK_FROM_SIGNAL : rule.origin;
		return ustack_step_rule(walk, &rule);
	case USTACK_KIND_OUTERMOST:
		return USTACK_STOP_COMPLETE;
	case USTACK_KIND_HOLE:
		return step_without_rule(walk, mapping, origin);
	case USTACK_KIND_UNSUPPORTED:
		return USTACK_STOP_UNSUPPORTED_RULE;
	case USTACK_KIND_BAD_TABLE:
		return USTACK_STOP_BAD_TABLE;
	default:
		return USTACK_STOP_TABLE_UNAVAILABLE;
	}
}

static int emit_and_step(struct ustack_walk *walk, const struct ustack_mapping *mapping)
{
	struct ustack_walk_frame *frame = &walk->frames[walk->nr_frames++];
	u64 pc = walk->state.registers.pc;
	u8 origin = USTACK_FROM_NONE;
	int result;

	*frame = (struct ustack_walk_frame){
		.address = pc,
		.offset = mapping->object ? pc + mapping->bias : 0,
		.object = mapping->object,
		.flags = walk->state.exact ? USTACK_WALK_EXACT : 0,
	};
	switch (mapping->kind) {
	case USTACK_MAPPING_TABLES:
	case USTACK_MAPPING_NO_TABLES:
		result = step_in_code(walk, mapping, &origin);
		if (result == USTACK_STEPPED)
			frame->rule_source = origin;
		return result;
	case USTACK_MAPPING_OPAQUE:
		return USTACK_STOP_NO_RULE;
	case USTACK_MAPPING_DAMAGED:
		return USTACK_STOP_BAD_TABLE;
	case USTACK_MAPPING_UNAVAILABLE:
		return USTACK_STOP_TABLE_UNAVAILABLE;
	default:
		return USTACK_STOP_UNMAPPED;
	}
}

static bool is_hijacked(const struct ustack_walk *walk)
{
	return walk->state.registers.pc == walk->return_trampoline && walk->return_trampoline &&
	       !walk->state.exact;
}

static void undo_uretprobe(struct ustack_walk *walk)
{
	struct ustack_registers *registers = &walk->state.registers;
	u64 original;

	if (walk->ops->original_return(walk, walk->nr_returns++, registers->value[walk->arch->sp],
				       &original))
		registers->pc = original & ~walk->signature_mask;
	/* Failing that, the frame is the trampoline itself, at its mapping's first byte. */
	walk->state.exact = is_hijacked(walk);
}

static enum ustack_stop walk_once(struct ustack_walk *walk, const struct ustack_registers *registers)
{
	struct ustack_walk_state *state = &walk->state;
	const struct ustack_arch *arch = walk->arch;

	/* The cache needs only these, and mostly serves the first frame too. */
	state->registers.pc = registers->pc;
	state->registers.known = registers->known;
	state->registers.value[arch->sp] = registers->value[arch->sp];
	for (u32 track = USTACK_TRACK_RA; track <= USTACK_TRACK_FP; track++)
		state->registers.value[arch->tracked[track]] = registers->value[arch->tracked[track]];
	state->unreadable = 0;
	state->lost = 0;
	state->exact = true;
	state->sp_is_floor = false;
	state->needed_lost = false;
	walk->nr_frames = 0;
	walk->nr_returns = 0;

	while (walk->nr_frames < walk->max_depth) {
		const struct ustack_mapping *mapping;
		int result;

		if (is_hijacked(walk))
			undo_uretprobe(walk);
		mapping = ustack_mapping_at(walk, lookup_address(walk));
		if (walk->caching && ustack_cache_run(walk, &mapping))
			return USTACK_STOP_COMPLETE;
		if (!mapping)
			continue;
		if (!walk->nr_frames)
			state->registers = *registers;
		result = emit_and_step(walk, mapping);
		if (result != USTACK_STEPPED)
			return result;
	}
	return USTACK_STOP_DEPTH_LIMIT;
}

enum ustack_stop ustack_unwind(struct ustack_walk *walk, const struct ustack_registers *registers)
{
	enum ustack_stop stop;

	if (!walk->same_mappings)
		walk->nr_mappings = 0;
	walk->tables = ustack_tables_for(walk->sources);
	walk->caching = walk->cache && walk->arch->big_endian == USTACK_NATIVE_BIG_ENDIAN;
	stop = walk_once(walk, registers);

	/* The cache loses the extra registers; so does SFrame. Do without one, then both. */
	if (walk->state.needed_lost && walk->caching) {
		walk->caching = false;
		stop = walk_once(walk, registers);
	}
	if (walk->state.needed_lost && walk->tables == USTACK_TABLES_SFRAME_FIRST) {
		walk->tables = USTACK_TABLES_EH_FRAME_FIRST;
		stop = walk_once(walk, registers);
	}
	return stop;
}
