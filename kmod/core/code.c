// SPDX-License-Identifier: GPL-2.0-only
/*
 * These recognise code by its instructions. What they find serves one frame and
 * is never cached; that they find nothing may be, unless the code was unreadable.
 */
#include "code.h"
#include "pattern.h"

#define SMALLEST_PAGE	4096
#define CODE_BLOCK	64

static bool read_between(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			 u64 start, u64 end, struct ustack_code *code)
{
	code->before = ustack_min(ustack_min(code->pc - mapping->start, code->pc - start),
				  USTACK_PATTERN_REACH);
	code->after = ustack_min(ustack_min(mapping->end - code->pc, end - code->pc),
				 USTACK_PATTERN_REACH);
	/* A call may be the last thing in its mapping. */
	if (!code->before && !code->after)
		return true;
	return walk->ops->read_code(walk, mapping, code->pc - code->before, code->bytes,
				    code->before + code->after);
}

/* Reads around the PC, but nothing below @start. */
static bool read_from(struct ustack_walk *walk, const struct ustack_mapping *mapping, u64 start,
		      struct ustack_code *code)
{
	u64 page;

	code->pc = walk->state.registers.pc;
	page = code->pc - code->pc % SMALLEST_PAGE;
	/* The page next door may never have been touched. */
	return read_between(walk, mapping, start, mapping->end, code) ||
	       read_between(walk, mapping, start > page ? start : page, page + SMALLEST_PAGE, code);
}

static bool read_around(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			struct ustack_code *code)
{
	return read_from(walk, mapping, mapping->start, code);
}

bool ustack_find_trampoline(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			    const struct ustack_signal_layout **layout)
{
	/* A handler returns to the trampoline's start and nowhere else. */
	bool look_back = walk->state.exact && (mapping->vdso || !walk->arch->short_trampolines);
	struct ustack_match match;
	struct ustack_code code;

	*layout = NULL;
	if (!read_from(walk, mapping, look_back ? mapping->start : walk->state.registers.pc, &code))
		return false;
	if (ustack_match_code(walk->arch->trampolines, &code, &match))
		*layout = match.pattern->signal;
	return true;
}

bool ustack_find_clone(struct ustack_walk *walk, const struct ustack_mapping *mapping, bool *found)
{
	struct ustack_match match;
	struct ustack_code code;

	if (!read_around(walk, mapping, &code))
		return false;
	*found = ustack_match_code(walk->arch->clones, &code, &match);
	return true;
}

bool ustack_find_landing_pad(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			     u32 *size)
{
	struct ustack_code code = {};

	if (!read_around(walk, mapping, &code))
		return false;
	*size = walk->arch->landing_pad(code.bytes + code.before);
	return true;
}

struct code_window {
	struct ustack_window window;
	struct ustack_walk *walk;
	const struct ustack_mapping *mapping;
	u8 block[CODE_BLOCK];
};

static bool refill_code(struct ustack_window *window, u64 address)
{
	struct code_window *code = (struct code_window *)window;
	const struct ustack_mapping *mapping = code->mapping;
	u64 size = ustack_min(CODE_BLOCK - address % CODE_BLOCK, mapping->end - address);

	window->size = 0;
	if (address < mapping->start || address >= mapping->end ||
	    !code->walk->ops->read_code(code->walk, mapping, address, code->block, size))
		return false;
	window->data = code->block;
	window->start = address;
	window->size = size;
	return true;
}

static bool rule_from_vdso(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			   struct ustack_rule *rule)
{
	struct code_window code = { .window.refill = refill_code, .walk = walk, .mapping = mapping };

	return walk->arch->vdso_rule(&code.window, walk->state.registers.pc, rule);
}

bool ustack_rule_from_code(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			   struct ustack_rule *rule)
{
	struct ustack_match match;
	struct ustack_code code;

	if (mapping->vdso && walk->arch->vdso_rule)
		return rule_from_vdso(walk, mapping, rule);
	if (!read_around(walk, mapping, &code) || !ustack_match_code(walk->arch->stubs, &code, &match))
		return false;
	if (match.pattern->frame) {
		*rule = *match.pattern->frame;
		return true;
	}
	/* The others call nothing, so no return address leads into one. */
	if (!walk->state.exact)
		return false;
	*rule = walk->arch->entry_rule;
	rule->cfa_offset += match.pushed;
	return true;
}
