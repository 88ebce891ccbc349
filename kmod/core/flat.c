// SPDX-License-Identifier: GPL-2.0-only
/*
 * A chunk is its header and three arrays: a u16 start for each row, the distinct
 * rules, and for each row the place of its rule in units of two bytes, as a u8
 * or, where the rules outgrow that, a u16. The first row starts at 0, and holes
 * are rows, so every offset has exactly one.
 */
#include "flat.h"
#include "pack.h"

#define RULE_UNIT	2
#define NARROW_BYTES	(256 * RULE_UNIT)
#define BUCKETS		(1U << USTACK_CHUNK_BUCKET_BITS)
#define NO_RULE		0xffff

static u32 bucket_of(const u8 *packed, u32 size)
{
	u32 hash = 0;

	for (u32 i = 0; i < size; i++)
		hash = (hash + packed[i]) * 0x9e3779b1;
	return hash >> (32 - USTACK_CHUNK_BUCKET_BITS);
}

/* Returns the place of @rule among the distinct ones, or NO_RULE if they are too many. */
static u16 intern(struct ustack_chunk_scratch *scratch, const struct ustack_rule *rule)
{
	u8 packed[USTACK_MAX_PACKED + RULE_UNIT];
	u32 size = ustack_rule_pack(rule, packed);
	u32 bucket;

	while (size % RULE_UNIT)
		packed[size++] = 0;
	if (scratch->nr_rules == USTACK_CHUNK_MAX_RULES ||
	    scratch->rule_bytes + size > USTACK_CHUNK_MAX_RULE_BYTES)
		return NO_RULE;
	/* There are more buckets than rules, so one is free. No rule is the prefix of another. */
	for (bucket = bucket_of(packed, size); scratch->buckets[bucket] != NO_RULE;
	     bucket = (bucket + 1) % BUCKETS) {
		u32 at = scratch->buckets[bucket] * RULE_UNIT;

		if (at + size <= scratch->rule_bytes && !memcmp(scratch->rules + at, packed, size))
			return scratch->buckets[bucket];
	}
	scratch->buckets[bucket] = scratch->rule_bytes / RULE_UNIT;
	memcpy(scratch->rules + scratch->rule_bytes, packed, size);
	scratch->rule_bytes += size;
	scratch->nr_rules++;
	return scratch->buckets[bucket];
}

enum ustack_build ustack_chunk_build(struct ustack_chunk_scratch *scratch,
				     struct ustack_reader *reader, enum ustack_tables tables,
				     u64 chunk_number)
{
	u64 base = chunk_number << USTACK_CHUNK_SHIFT;
	u64 work_before = reader->work;
	u16 last = NO_RULE;

	scratch->nr_rows = 0;
	scratch->nr_rules = 0;
	scratch->rule_bytes = 0;
	memset(scratch->buckets, 0xff, sizeof(scratch->buckets));

	for (u64 at = 0; at < USTACK_CHUNK_SIZE && base + at != USTACK_NO_LIMIT;) {
		struct ustack_rule rule;
		u64 end = ustack_lookup(reader, tables, base + at, &rule);
		u16 place;

		if (rule.kind == USTACK_KIND_UNAVAILABLE)
			return USTACK_BUILD_UNAVAILABLE;
		place = intern(scratch, &rule);
		if (place == NO_RULE || reader->work - work_before > USTACK_CHUNK_MAX_WORK)
			return USTACK_BUILD_TOO_COMPLEX;
		if (place != last) {
			if (scratch->nr_rows == USTACK_CHUNK_MAX_ROWS)
				return USTACK_BUILD_TOO_COMPLEX;
			scratch->starts[scratch->nr_rows] = at;
			scratch->row_rules[scratch->nr_rows++] = place;
			last = place;
		}
		at = end - base;
	}
	return USTACK_BUILD_DONE;
}

size_t ustack_chunk_size(const struct ustack_chunk_scratch *scratch)
{
	size_t row_size = sizeof(u16) + (scratch->rule_bytes > NARROW_BYTES ? 2 : 1);

	return sizeof(struct ustack_chunk) + scratch->nr_rows * row_size + scratch->rule_bytes;
}

void ustack_chunk_copy(const struct ustack_chunk_scratch *scratch, struct ustack_chunk *chunk)
{
	u8 *out = (u8 *)(chunk + 1);

	chunk->nr_rows = scratch->nr_rows;
	chunk->rule_bytes = scratch->rule_bytes;
	memcpy(out, scratch->starts, scratch->nr_rows * sizeof(u16));
	out += scratch->nr_rows * sizeof(u16);
	memcpy(out, scratch->rules, scratch->rule_bytes);
	out += scratch->rule_bytes;
	if (scratch->rule_bytes > NARROW_BYTES) {
		memcpy(out, scratch->row_rules, scratch->nr_rows * sizeof(u16));
		return;
	}
	for (u32 row = 0; row < scratch->nr_rows; row++)
		out[row] = scratch->row_rules[row];
}

u64 ustack_chunk_lookup(const struct ustack_chunk *chunk, u64 offset, struct ustack_rule *rule)
{
	const u16 *starts = (const u16 *)(chunk + 1);
	const u8 *rules = (const u8 *)(starts + chunk->nr_rows);
	const void *row_rules = rules + chunk->rule_bytes;
	u32 at = offset % USTACK_CHUNK_SIZE;
	u32 row = 0, place;

	for (u32 count = chunk->nr_rows; count > 1; count -= count / 2) {
		if (starts[row + count / 2] <= at)
			row += count / 2;
	}
	if (chunk->rule_bytes > NARROW_BYTES)
		place = ((const u16 *)row_rules)[row];
	else
		place = ((const u8 *)row_rules)[row];
	ustack_rule_unpack(rules + (size_t)place * RULE_UNIT, rule);
	return offset - at + (row + 1 < chunk->nr_rows ? starts[row + 1] : USTACK_CHUNK_SIZE);
}
