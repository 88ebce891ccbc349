// SPDX-License-Identifier: GPL-2.0-only
/*
 * Running a plan's steps: the memory behind a call's arguments becomes excerpts.
 *
 * Addresses and counts come from the traced program. They are read from the
 * copy, never twice from the original, and only choose what is read: how much
 * is written depends on the buffer alone. Nothing here waits for memory.
 */
#include <linux/dcache.h>
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/string.h>

#include "consumers/syscalls/copy.h"
#include "consumers/syscalls/peek.h"

/* For one record. An execve with 1,024 arguments and as many variables takes 2,053. */
#define STEP_BUDGET	4096
/* Copied at a time while looking for a terminator. Most paths are shorter. */
#define SEARCH_STRIDE	128

/* A member of a copied structure, which need not be aligned. */
union field {
	u32 word;
	u64 double_word;
} __packed;

struct run {
	struct ustack_copy *copy;
	const struct ustack_step *end;
	unsigned int budget;
	struct ustack_peek peek;
};

/* The length of @bytes up to and with its first zero item, or 0 if it has none. */
static size_t terminated_length(const u8 *bytes, size_t from, size_t size, size_t item_size)
{
	if (item_size == 1) {
		from += strnlen((const char *)bytes + from, size - from);
		return from < size ? from + 1 : 0;
	}
	for (from = ALIGN_DOWN(from, sizeof(u64)); from + sizeof(u64) <= size; from += sizeof(u64))
		if (!*(const u64 *)(bytes + from))
			return from + sizeof(u64);
	return 0;
}

/* Appends up to @size bytes to @excerpt. Stops after a zero item of @terminator bytes, if not 0. */
static void fill(struct ustack_peek *peek, struct ustack_excerpt *excerpt, size_t size,
		 size_t terminator)
{
	u8 *bytes = (u8 *)(excerpt + 1);

	while (excerpt->size < size) {
		unsigned long address = excerpt->address + excerpt->size;
		size_t stride = terminator ? SEARCH_STRIDE : PAGE_SIZE;
		size_t part = min3(size - excerpt->size, PAGE_SIZE - offset_in_page(address), stride);
		size_t done = excerpt->size;

		if (!ustack_peek(peek, address, bytes + done, part)) {
			excerpt->flags = USTACK_EXCERPT_FAULT;
			return;
		}
		excerpt->size += part;
		if (terminator)
			size = terminated_length(bytes, done, excerpt->size, terminator) ?: size;
	}
	excerpt->size = size;
}

/*
 * Fills @excerpt with up to @size bytes of its descriptor's path, or returns false. The
 * lock stands in for a reference on the file, whose release could put off a close().
 */
static bool fill_with_path(struct ustack_excerpt *excerpt, size_t size)
{
	struct files_struct *files = current->files;
	char *bytes = (char *)(excerpt + 1);
	const struct file *file;
	const char *path;

	if (!files || !current->fs || excerpt->address > INT_MAX)
		return false;
	scoped_guard(spinlock, &files->file_lock) {
		file = files_lookup_fd_locked(files, excerpt->address);
		path = file ? d_path(&file->f_path, bytes, size) : NULL;
	}
	if (IS_ERR_OR_NULL(path))
		return false;
	excerpt->flags = USTACK_EXCERPT_DESCRIPTOR;
	excerpt->size = strlen(path);
	memmove(bytes, path, excerpt->size);
	return true;
}

static u64 evaluate(const struct ustack_copy *copy, const struct ustack_operand *operand,
		    const void *item)
{
	const union field *field;
	u64 value = U64_MAX;

	switch (operand->source) {
	case USTACK_OPERAND_ARGUMENT:
		value = copy->arguments[operand->index];
		break;
	case USTACK_OPERAND_RESULT:
		value = copy->result;
		break;
	case USTACK_OPERAND_FIELD:
		field = item + operand->index;
		return operand->size == sizeof(u32) ? field->word : field->double_word;
	}
	return operand->size == sizeof(u32) ? (u32)value : value;
}

static struct ustack_excerpt *take_excerpt(struct run *run, const struct ustack_step *step,
					   const void *item)
{
	struct ustack_copy *copy = run->copy;
	struct ustack_excerpt *excerpt = copy->buffer + copy->size;
	u64 address = evaluate(copy, &step->address, item);
	u64 count = min_t(u64, evaluate(copy, &step->count, item), step->max_items);
	size_t room = copy->capacity - copy->size;
	bool descriptor = step->kind == USTACK_STEP_DESCRIPTOR;
	size_t size, padded;

	if ((!address && !descriptor) || !count || room <= sizeof(*excerpt))
		return NULL;

	*excerpt = (struct ustack_excerpt){ .address = address };
	size = min_t(u64, count * step->item_size, room - sizeof(*excerpt));
	if (!descriptor)
		fill(&run->peek, excerpt, size,
		     step->kind == USTACK_STEP_TERMINATED ? step->item_size : 0);
	else if (!fill_with_path(excerpt, size))
		return NULL;
	padded = ALIGN(excerpt->size, sizeof(u64));
	memset((void *)(excerpt + 1) + excerpt->size, 0, padded - excerpt->size);
	copy->size += sizeof(*excerpt) + padded;
	copy->fault |= excerpt->flags & USTACK_EXCERPT_FAULT;
	return excerpt;
}

/* Recurses at most USTACK_MAX_STEP_DEPTH times. */
static void run_step(struct run *run, const struct ustack_step *step, const void *parent_item)
{
	const struct ustack_step *after = step + 1;
	const struct ustack_excerpt *excerpt;

	run->budget--;
	excerpt = take_excerpt(run, step, parent_item);
	while (after < run->end && after->depth > step->depth)
		after++;
	if (!excerpt || after == step + 1)
		return;

	for (u32 at = 0; run->budget && at + step->item_size <= excerpt->size; at += step->item_size)
		for (const struct ustack_step *child = step + 1; child < after; child++)
			if (run->budget && child->depth == step->depth + 1)
				run_step(run, child, (const void *)(excerpt + 1) + at);
}

/* Runs those of @steps that are meant for @when. */
void ustack_copy_run(struct ustack_copy *copy, const struct ustack_step *steps,
		     unsigned int nr_steps, unsigned int when)
{
	struct run run = { .copy = copy, .end = steps + nr_steps, .budget = STEP_BUDGET };

	for (const struct ustack_step *step = steps; run.budget && step < run.end; step++)
		if (!step->depth && step->when & when)
			run_step(&run, step, NULL);
	ustack_peek_end(&run.peek);
}

/* Replaces @arguments with those that they point to, if all can be read. */
bool ustack_copy_unpack(const struct ustack_plan *plan, unsigned long *arguments)
{
	struct ustack_peek peek = {};
	struct {
		struct ustack_excerpt excerpt;
		unsigned long words[USTACK_CALL_ARGUMENTS];
	} packed = { .excerpt.address = arguments[plan->packed_argument] };

	fill(&peek, &packed.excerpt, plan->nr_packed * sizeof(*arguments), 0);
	ustack_peek_end(&peek);
	if (packed.excerpt.flags)
		return false;
	memcpy(arguments, packed.words, sizeof(packed.words));
	return true;
}
