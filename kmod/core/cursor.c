// SPDX-License-Identifier: GPL-2.0-only
/* Fixed-width and LEB128 numbers from a cursor. */
#include "cursor.h"

#define LEB_MORE	0x80
#define LEB_BITS	7

void ustack_take_bytes(struct ustack_cursor *cursor, void *to, size_t size)
{
	if (ustack_cursor_has(cursor, size) &&
	    ustack_window_read_slow(cursor->window, cursor->position, to, size)) {
		cursor->position += size;
		return;
	}
	ustack_cursor_fail(cursor, USTACK_FAULT_UNAVAILABLE);
	memset(to, 0, size);
}

u64 ustack_take(struct ustack_cursor *cursor, u32 size)
{
	const struct ustack_window *window = cursor->window;
	u64 word = 0;

	/* A whole word is one load; the bytes past @size are dropped below. */
	if (ustack_cursor_has(cursor, size) &&
	    ustack_window_holds(window, cursor->position, sizeof(word))) {
		memcpy(&word, window->data + (cursor->position - window->start), sizeof(word));
		cursor->position += size;
	} else {
		ustack_take_bytes(cursor, &word, size);
	}
	if (cursor->big_endian != USTACK_NATIVE_BIG_ENDIAN)
		word = __builtin_bswap64(word);
	if (cursor->big_endian)
		return word >> (64 - 8 * size);
	return word & (USTACK_NO_LIMIT >> (64 - 8 * size));
}

s64 ustack_take_signed(struct ustack_cursor *cursor, u32 size)
{
	return ustack_sign_extend(ustack_take(cursor, size), 8 * size);
}

static u64 take_leb(struct ustack_cursor *cursor, u32 *bits)
{
	u64 value = 0;

	for (*bits = LEB_BITS; *bits < 64 + LEB_BITS; *bits += LEB_BITS) {
		u8 byte = ustack_take_byte(cursor);

		value |= (u64)(byte & ~LEB_MORE) << (*bits - LEB_BITS);
		if (!(byte & LEB_MORE))
			return cursor->fault ? 0 : value;
	}
	ustack_cursor_fail(cursor, USTACK_FAULT_ENCODING);
	return 0;
}

u64 ustack_take_uleb(struct ustack_cursor *cursor)
{
	u32 bits;

	return take_leb(cursor, &bits);
}

s64 ustack_take_sleb(struct ustack_cursor *cursor)
{
	u32 bits;
	u64 value = take_leb(cursor, &bits);

	return ustack_sign_extend(value, ustack_min(bits, 64));
}
