// SPDX-License-Identifier: GPL-2.0-only
/*
 * A plain rule takes the CFA from SP or FP, and the return address and FP from
 * beside it. The cache keeps such rules by table and file offset, with every
 * offset counted from that base register. It does not follow the extra
 * registers: the rare walk that needs one starts over without the cache.
 */
#include "cache.h"

#define SHAPE_FROM_FP	0x1
#define SHAPE_SAVES_FP	0x2
#define SHAPE_RA_IN_LR	0x4
#define SHAPE_OUTERMOST	0x8

#define KEY_EXACT	0x1
#define KEY_SHIFT	4

static u64 key_of(const struct ustack_walk *walk, u64 offset, bool exact)
{
	return (offset << KEY_SHIFT) + 2 * walk->tables + exact;
}

/* The low bits of return addresses are spread well enough as they are. */
static struct ustack_cache_slot *slot_of(const struct ustack_walk *walk, u64 table, u64 offset)
{
	return &walk->cache->slots[(offset + table * 0x9e5) % USTACK_CACHE_SLOTS];
}

/* Where a slot's last tenant goes, so that two hot addresses can share it. */
static struct ustack_cache_slot *second_slot(const struct ustack_walk *walk,
					     const struct ustack_cache_slot *slot)
{
	return &walk->cache->slots[(slot - walk->cache->slots) ^ 1];
}

static bool offset_from_base(const struct ustack_rule *rule, s64 from_cfa, s32 *offset)
{
	*offset = rule->cfa_offset + from_cfa;
	return *offset == rule->cfa_offset + from_cfa;
}

static bool compact(const struct ustack_walk *walk, const struct ustack_rule *rule,
		    struct ustack_cache_slot *slot)
{
	const struct ustack_place *ra = &rule->saved[USTACK_TRACK_RA];
	const struct ustack_place *fp = &rule->saved[USTACK_TRACK_FP];
	const struct ustack_arch *arch = walk->arch;

	if (rule->kind == USTACK_KIND_OUTERMOST) {
		slot->shape = SHAPE_OUTERMOST;
		return true;
	}
	if (rule->kind != USTACK_KIND_STEP || rule->cfa_kind != USTACK_CFA_REGISTER ||
	    (rule->marks & USTACK_MARK_SIGNAL))
		return false;
	if (rule->cfa_register == arch->tracked[USTACK_TRACK_FP])
		slot->shape |= SHAPE_FROM_FP;
	else if (rule->cfa_register != arch->sp)
		return false;
	if (ra->kind == USTACK_PLACE_SAME && arch->link_register && walk->state.exact)
		slot->shape |= SHAPE_RA_IN_LR;
	else if (ra->kind != USTACK_PLACE_AT_CFA)
		return false;
	if (fp->kind == USTACK_PLACE_AT_CFA)
		slot->shape |= SHAPE_SAVES_FP;
	else if (fp->kind != USTACK_PLACE_SAME)
		return false;
	slot->origin = rule->origin;
	return offset_from_base(rule, -(s64)arch->cfa_bias, &slot->sp_offset) &&
	       offset_from_base(rule, ra->offset, &slot->ra_offset) &&
	       offset_from_base(rule, fp->offset, &slot->fp_offset);
}

void ustack_cache_store(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			const struct ustack_rule *rule)
{
	u64 offset = walk->state.registers.pc + mapping->bias;
	struct ustack_cache_slot *slot = slot_of(walk, mapping->table, offset);
	struct ustack_cache_slot entry = {
		.key = key_of(walk, offset, walk->state.exact),
		.table = mapping->table,
	};

	if (!entry.table || !compact(walk, rule, &entry))
		return;
	if (slot->table && (slot->table != entry.table || slot->key != entry.key))
		*second_slot(walk, slot) = *slot;
	*slot = entry;
}

struct run {
	struct ustack_walk_frame *frame;
	u64 pc;
	u64 sp;
	u64 fp;
};

enum outcome { STEPPED, STUCK, OUTERMOST };

static inline bool read_word(struct ustack_window *stack, u64 address, u64 *word)
{
	if (!ustack_window_holds(stack, address, 8) &&
	    !(ustack_window_reach(stack, address) && ustack_window_holds(stack, address, 8)))
		return false;
	memcpy(word, stack->data + (address - stack->start), 8);
	return true;
}

static inline enum outcome step(struct ustack_walk *walk, const struct ustack_mapping *mapping,
				struct run *run, bool exact)
{
	u64 offset = run->pc + mapping->bias;
	const struct ustack_cache_slot *slot = slot_of(walk, mapping->table, offset);
	u64 key = key_of(walk, offset, exact);
	u64 base, sp, ra, fp = run->fp;

	if (slot->key != key || slot->table != mapping->table) {
		slot = second_slot(walk, slot);
		if (slot->key != key || slot->table != mapping->table)
			return STUCK;
	}
	*run->frame = (struct ustack_walk_frame){ run->pc, offset, mapping->object, slot->origin, exact };
	if (slot->shape & SHAPE_OUTERMOST) {
		run->frame++;
		return OUTERMOST;
	}
	base = slot->shape & SHAPE_FROM_FP ? run->fp : run->sp;
	sp = base + slot->sp_offset;
	if (sp < run->sp || (sp == run->sp && !(exact && walk->arch->link_register)))
		return STUCK;
	if ((slot->shape & SHAPE_SAVES_FP) && !read_word(walk->stack, base + slot->fp_offset, &fp))
		return STUCK;
	if (exact && (slot->shape & SHAPE_RA_IN_LR)) {
		u32 lr = walk->arch->tracked[USTACK_TRACK_RA];

		if (!(walk->state.registers.known & ustack_register_bit(lr)))
			return STUCK;
		ra = walk->state.registers.value[lr];
	} else if (!read_word(walk->stack, base + slot->ra_offset, &ra)) {
		return STUCK;
	}
	run->pc = ra & ~walk->signature_mask;
	run->sp = sp;
	run->fp = fp;
	run->frame++;
	return STEPPED;
}

static bool is_cached(const struct ustack_mapping *mapping)
{
	return mapping && mapping->table && mapping->object && mapping->kind == USTACK_MAPPING_TABLES;
}

bool ustack_cache_run(struct ustack_walk *walk, const struct ustack_mapping *mapping)
{
	struct ustack_walk_frame *first = walk->frames + walk->nr_frames;
	const struct ustack_walk_frame *end = walk->frames + walk->max_depth;
	struct ustack_walk_state *state = &walk->state;
	const struct ustack_arch *arch = walk->arch;
	u32 fp = arch->tracked[USTACK_TRACK_FP];
	u64 *value = state->registers.value;
	struct run run = { first, state->registers.pc, value[arch->sp], value[fp] };
	enum outcome outcome = STEPPED;

	if (!is_cached(mapping) || state->sp_is_floor ||
	    !(state->registers.known & ustack_register_bit(fp)))
		return false;
	if (state->exact)
		outcome = step(walk, mapping, &run, true);
	while (outcome == STEPPED && run.frame != end) {
		if (run.pc <= mapping->start || run.pc >= mapping->end) {
			mapping = ustack_recent_mapping(walk, run.pc - 1);
			if (!is_cached(mapping) || run.pc == mapping->end)
				break;
		}
		outcome = step(walk, mapping, &run, false);
	}
	if (run.frame == first)
		return false;

	walk->nr_frames = run.frame - walk->frames;
	state->registers.pc = run.pc;
	value[arch->sp] = run.sp;
	value[fp] = run.fp;
	state->registers.known = ustack_register_bit(arch->sp) | ustack_register_bit(fp);
	state->unreadable = 0;
	state->lost = ustack_extra_registers(arch);
	state->exact = false;
	return outcome == OUTERMOST;
}
