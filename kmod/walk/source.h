/* SPDX-License-Identifier: GPL-2.0-only */
/* The one file that a walk is reading at the moment, as the core wants to see it. */
#ifndef _USTACK_SOURCE_H
#define _USTACK_SOURCE_H

#include "core/flat.h"
#include "walk/file_reader.h"
#include "walk/stamps.h"

struct ustack_object;

struct ustack_file_window {
	struct ustack_window window;
	struct ustack_file_reader reader;
	u64 file_size;
	unsigned int *pages_read;
};

struct ustack_source {
	/* Set for each walk. */
	struct mm_struct *mm;
	struct ustack_patience *patience;
	u64 work;			/* table bytes decoded in earlier files */
	unsigned int pages_read;

	struct ustack_object *object;	/* NULL if nothing is selected */
	struct file *file;		/* NULL for the vDSO */
	struct ustack_stamps stamps;	/* when it was selected */
	struct ustack_index *own_index;
	struct ustack_file_window windows[USTACK_STREAMS];
	struct ustack_reader reader;
	struct ustack_chunk_scratch scratch;
};

struct ustack_object *ustack_source_describe(struct ustack_source *source, struct file *file);
struct file *ustack_mapped_file(struct ustack_source *source, const struct ustack_object *object,
				u64 address);
bool ustack_source_select(struct ustack_source *source, struct ustack_object *object, u64 address);
void ustack_source_use_index(struct ustack_source *source, const struct ustack_index *index);
bool ustack_source_unchanged(const struct ustack_source *source);
bool ustack_source_read(struct ustack_source *source, u64 offset, void *to, size_t size);
void ustack_source_close(struct ustack_source *source);

#endif /* _USTACK_SOURCE_H */
