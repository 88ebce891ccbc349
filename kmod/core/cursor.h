/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sequential reads of untrusted bytes. A cursor owns the bounds and the byte
 * order. Its first fault sticks and later reads give 0, so a parser may read a
 * whole structure and check once.
 */
#ifndef USTACK_CORE_CURSOR_H
#define USTACK_CORE_CURSOR_H

#include "arch.h"

struct ustack_cursor {
	struct ustack_window *window;
	u64 position;
	u64 end;
	enum ustack_fault fault;
	bool big_endian;
};

static inline struct ustack_cursor ustack_cursor_at(struct ustack_window *window,
						    const struct ustack_arch *arch,
						    u64 position, u64 end)
{
	struct ustack_cursor cursor = { window, position, end, USTACK_FAULT_NONE, arch->big_endian };

	return cursor;
}

static inline void ustack_cursor_fail(struct ustack_cursor *cursor, enum ustack_fault fault)
{
	if (!cursor->fault)
		cursor->fault = fault;
}

static inline bool ustack_cursor_has(struct ustack_cursor *cursor, u64 size)
{
	if (cursor->position > cursor->end || size > cursor->end - cursor->position)
		ustack_cursor_fail(cursor, USTACK_FAULT_TRUNCATED);
	return !cursor->fault;
}

static inline void ustack_skip(struct ustack_cursor *cursor, u64 size)
{
	if (ustack_cursor_has(cursor, size))
		cursor->position += size;
}

void ustack_take_bytes(struct ustack_cursor *cursor, void *to, size_t size);
/* @size is 1, 2, 4 or 8. */
u64 ustack_take(struct ustack_cursor *cursor, u32 size);
s64 ustack_take_signed(struct ustack_cursor *cursor, u32 size);
u64 ustack_take_uleb(struct ustack_cursor *cursor);
s64 ustack_take_sleb(struct ustack_cursor *cursor);

static inline u8 ustack_take_byte(struct ustack_cursor *cursor)
{
	const struct ustack_window *window = cursor->window;
	u64 at = cursor->position - window->start;

	if (cursor->fault || cursor->position >= cursor->end || at >= window->size)
		return ustack_take(cursor, 1);
	cursor->position++;
	return window->data[at];
}

static inline bool ustack_fits_s32(s64 value)
{
	return value == (s32)value;
}

/* The low @bits bits of @value, as a signed number. */
static inline s64 ustack_sign_extend(u64 value, u32 bits)
{
	return (s64)(value << (64 - bits)) >> (64 - bits);
}

#endif /* USTACK_CORE_CURSOR_H */
