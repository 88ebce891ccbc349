// SPDX-License-Identifier: GPL-2.0-only
/* Where a table's row, or a saved PC, is known not to mean what it says. */
#include "code.h"
#include "quirks.h"
#include "value.h"

/* How far before a return address libgcc's call of its debug hook may end. */
#define HOOK_BEHIND	8

/* Whether a call or a jump has just led to the PC, as far as the registers show. */
static bool just_arrived(struct ustack_walk *walk, const struct ustack_mapping *mapping)
{
	const struct ustack_registers *registers = &walk->state.registers;
	u64 lr = registers->value[walk->arch->tracked[USTACK_TRACK_RA]], target;
	struct ustack_code code;

	for (u32 reg = 0; reg < USTACK_REGISTERS; reg++) {
		if (registers->known & ustack_register_bit(reg) && registers->value[reg] == registers->pc)
			return true;
	}
	return walk->arch->link_register && lr > mapping->start && lr <= mapping->end &&
	       ustack_read_code_at(walk, mapping, lr, ustack_code_is_from_file(mapping), &code) &&
	       ustack_call_ending(walk->arch, &code, 0, &target) == USTACK_DIRECT_CALL &&
	       target == registers->pc;
}

/* Whether @rule says that its function has saved nothing, and has not moved SP. */
static bool is_untouched(const struct ustack_arch *arch, const struct ustack_rule *rule)
{
	return rule->kind == USTACK_KIND_STEP && rule->cfa_offset == arch->cfa_bias &&
	       rule->saved[USTACK_TRACK_RA].kind == USTACK_PLACE_SAME;
}

static struct ustack_rule rule_at(struct ustack_walk *walk, struct ustack_site *site, u64 address)
{
	struct ustack_rule rule = { .kind = USTACK_KIND_HOLE };

	walk->ops->find_rule(walk, site->mapping, address + site->mapping->bias, walk->tables, &rule);
	site->cacheable &= rule.kind != USTACK_KIND_UNAVAILABLE;
	return rule;
}

/* No instruction that may trap takes a frame down, so if one is gone after it, its function ends. */
static bool follows_possible_trap(struct ustack_walk *walk, struct ustack_site *site)
{
	const struct ustack_arch *arch = walk->arch;
	struct ustack_rule before, after;

	if (!arch->possible_traps || site->mapping->kind != USTACK_MAPPING_TABLES ||
	    !ustack_site_pattern(walk, site, arch->possible_traps))
		return false;
	before = rule_at(walk, site, walk->state.registers.pc - 1);
	after = rule_at(walk, site, walk->state.registers.pc);
	return before.kind == USTACK_KIND_STEP && !is_untouched(arch, &before) &&
	       is_untouched(arch, &after);
}

bool ustack_follows_trap(struct ustack_walk *walk, struct ustack_site *site)
{
	const struct ustack_arch *arch = walk->arch;
	enum ustack_cause cause = walk->state.cause;

	if (cause == USTACK_CAUSE_TRAP)
		return true;
	/* x86-64 code runs on past an int3, and linkers pad with it, so there it proves little. */
	if (!arch->traps || cause == USTACK_CAUSE_NO_TRAP ||
	    (cause == USTACK_CAUSE_UNKNOWN && arch->trap_number)) {
		site->cacheable &= cause != USTACK_CAUSE_NO_TRAP;
		return false;
	}
	if (!ustack_site_pattern(walk, site, arch->traps) && !follows_possible_trap(walk, site))
		return false;
	site->cacheable = false;
	return !just_arrived(walk, site->mapping);
}

static void correct(struct ustack_site *site, const struct ustack_rule *rule)
{
	site->rule = *rule;
	site->flags |= USTACK_WALK_CORRECTED;
}

/* All corrections are for such rows, which spares reading the code of most functions. */
static bool has_no_frame(const struct ustack_arch *arch, const struct ustack_rule *rule)
{
	if (rule->kind != USTACK_KIND_STEP)
		return rule->kind == USTACK_KIND_HOLE;
	if (rule->cfa_register != arch->sp)
		return rule->cfa_register != arch->tracked[USTACK_TRACK_FP];
	return rule->cfa_offset <= arch->entry_rule.cfa_offset + 8 &&
	       rule->saved[USTACK_TRACK_FP].kind == USTACK_PLACE_SAME;
}

/*
 * Assembly that is not entered by a call, such as _start, states its own CFI
 * only after the landing pad. The pad changes nothing, so that rule holds at it too.
 */
static void skip_landing_pad(struct ustack_walk *walk, struct ustack_site *site)
{
	const struct ustack_code *code = ustack_site_code(walk, site);
	u32 size = code && code->after >= 4 ? walk->arch->landing_pad(code->bytes + code->before) : 0;
	struct ustack_rule next;

	if (!size)
		return;
	next = rule_at(walk, site, code->pc + size);
	if ((next.kind == USTACK_KIND_STEP || next.kind == USTACK_KIND_OUTERMOST) &&
	    !is_untouched(walk->arch, &next))
		correct(site, &next);
}

/*
 * Parent and child leave clone's system call at one PC, and no table can
 * describe both. On x86-64 there is a hole; elsewhere, the parent's rule.
 */
static void settle_clone(struct ustack_walk *walk, struct ustack_site *site)
{
	struct ustack_value result = ustack_register_plus(&walk->state, walk->arch->syscall_result, 0);

	site->cacheable = false;
	if (result.knowledge != USTACK_KNOWN)
		ustack_rule_reset(&site->rule, USTACK_KIND_UNSUPPORTED);
	else if (!result.bits)
		ustack_rule_reset(&site->rule, USTACK_KIND_OUTERMOST);
	else if (site->rule.kind == USTACK_KIND_HOLE)
		site->rule = walk->arch->entry_rule;
}

static bool is_empty_function(struct ustack_walk *walk, struct ustack_site *site, u64 address)
{
	const struct ustack_mapping *mapping = site->mapping;
	struct ustack_code code = {};
	struct ustack_match match;
	u32 pad;

	/* Neither of these need hold in another process. What cannot be read may be the hook. */
	if (address < mapping->start || address >= mapping->end ||
	    !ustack_read_code_at(walk, mapping, address, true, &code)) {
		site->cacheable = false;
		return address >= mapping->start && address < mapping->end;
	}
	site->cacheable &= code.after == USTACK_PATTERN_REACH;
	pad = code.after >= 4 ? walk->arch->landing_pad(code.bytes + code.before) : 0;
	code.pc += pad;
	code.before += pad;
	code.after -= pad;
	return ustack_match_code(walk->arch->empty_functions, &code, &match) && !match.at;
}

/* libgcc calls an empty function, for debuggers, just after it has installed a context. */
static bool is_near_debug_hook(struct ustack_walk *walk, struct ustack_site *site)
{
	const struct ustack_code *code = ustack_site_code(walk, site);
	u64 target;

	for (s32 ahead = -HOOK_BEHIND; code && ahead <= USTACK_PATTERN_REACH; ahead++) {
		if (ustack_call_ending(walk->arch, code, ahead, &target) == USTACK_DIRECT_CALL &&
		    is_empty_function(walk, site, target))
			return true;
	}
	return false;
}

/*
 * To reach a landing pad, libgcc overwrites the registers that its own frame has
 * saved with those of the target, one by one, and its rows go on describing them.
 */
static bool may_be_installing_context(struct ustack_walk *walk, struct ustack_site *site)
{
	const struct ustack_arch *arch = walk->arch;
	struct ustack_value cfa, saved_sp;

	if (!walk->state.interrupted)
		return is_near_debug_hook(walk, site);
	if (!arch->eh_return.saved_sp)
		return true;
	/* Here ordinary functions save as much, but only libgcc changes the SP that it has saved. */
	site->cacheable = false;
	cfa = ustack_register_plus(&walk->state, site->rule.cfa_register, site->rule.cfa_offset);
	saved_sp = ustack_load(walk, cfa.bits + arch->eh_return.saved_sp, sizeof(u64));
	return cfa.knowledge == USTACK_KNOWN && saved_sp.bits != cfa.bits - arch->cfa_bias;
}

void ustack_apply_quirks(struct ustack_walk *walk, struct ustack_site *site)
{
	const struct ustack_arch *arch = walk->arch;
	const struct ustack_pattern *pattern = NULL;
	struct ustack_rule *rule = &site->rule;

	if (rule->fault == USTACK_FAULT_FALSE_ROW)
		site->flags |= USTACK_WALK_CORRECTED;
	if (walk->state.exact && is_untouched(arch, rule))
		skip_landing_pad(walk, site);
	if (walk->state.interrupted && (rule->kind == USTACK_KIND_HOLE || is_untouched(arch, rule)) &&
	    ustack_site_pattern(walk, site, arch->clones))
		settle_clone(walk, site);

	/* Anonymous code may use a library's instructions for its own ends. */
	if (site->mapping->object && has_no_frame(arch, rule))
		pattern = ustack_site_pattern(walk, site, arch->corrections);
	if (pattern)
		correct(site, pattern->frame);
	else if (rule->marks & USTACK_MARK_EH_RETURN && may_be_installing_context(walk, site))
		correct(site, &ustack_false_row);
	else if (rule->kind == USTACK_KIND_STEP && arch->correct_row && arch->correct_row(rule))
		site->flags |= USTACK_WALK_CORRECTED;
}
