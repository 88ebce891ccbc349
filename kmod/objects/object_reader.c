// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the file of one object at a time, for one walk. An object holds no
 * reference to its file, so the reader takes one from the mapping at hand.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "core/arch/list.h"
#include "mm/vma.h"
#include "objects/object_reader.h"
#include "objects/special.h"

/* Table bytes that one walk may decode: several times the .eh_frame of libLLVM. */
#define MAX_WORK_PER_WALK	SZ_32M
/* Headers and searches decode little. The deepest stack needs half of these, with no cache. */
#define MAX_PAGES_PER_WALK	(32 * USTACK_MAX_DEPTH)

static bool refill(struct ustack_window *window, u64 offset)
{
	struct ustack_file_window *ours = container_of(window, struct ustack_file_window, window);

	window->size = 0;
	cond_resched();
	if (offset >= ours->file_size || ++*ours->pages_read > MAX_PAGES_PER_WALK)
		return false;
	window->data = ustack_file_page(&ours->pages, offset);
	if (!window->data)
		return false;
	window->start = offset & PAGE_MASK;
	window->size = min_t(u64, PAGE_SIZE, ours->file_size - window->start);
	return true;
}

static void attach_file(struct ustack_object_reader *reader, struct file *file)
{
	reader->file = get_file(file);
	ustack_stamps_take(&reader->stamps, file);
	for (int i = 0; i < USTACK_WINDOWS; i++) {
		reader->windows[i] = (struct ustack_file_window){
			.window.refill = refill,
			.pages.file = file,
			.pages.budget = reader->budget,
			.file_size = reader->stamps.size,
			.pages_read = &reader->pages_read,
		};
	}
}

void ustack_object_reader_close(struct ustack_object_reader *reader)
{
	if (reader->object) {
		reader->work += ustack_reader_work(&reader->lookup);
		reader->object = NULL;
		for (int i = 0; i < USTACK_NR_FORMATS; i++) {
			kvfree(reader->own_indexes[i]);
			reader->own_indexes[i] = NULL;
		}
	}
	if (!reader->file)
		return;

	for (int i = 0; i < USTACK_WINDOWS; i++)
		ustack_page_reader_release(&reader->windows[i].pages);
	fput(reader->file);
	reader->file = NULL;
}

/* Whether all that was read since the file was selected comes from one version of it. */
bool ustack_object_reader_unchanged(const struct ustack_object_reader *reader)
{
	const struct inode *inode;

	if (!reader->file)
		return true;
	inode = file_inode(reader->file);
	return ustack_stamps_match(&reader->stamps, inode) &&
	       (reader->stamps.unstable || !ustack_may_change_unseen(inode));
}

static enum ustack_mapping_kind classify(struct ustack_object_reader *reader,
					 struct ustack_binary *binary, u64 origin)
{
	enum ustack_mapping_kind kind = USTACK_MAPPING_NO_TABLES;

	if (ustack_file_is_readable(reader->file))
		kind = ustack_classify_file(binary, USTACK_NATIVE_ARCH, &reader->windows[0].window,
					    origin, reader->stamps.size);
	/* An object is kept, so it must not lack a build ID that its file has. */
	if (binary->elf.build_id_unavailable || !ustack_object_reader_unchanged(reader))
		return USTACK_MAPPING_UNAVAILABLE;
	return kind;
}

/* The object at @origin in @file as it is now, or NULL if that cannot be had just now. May sleep. */
struct ustack_object *ustack_object_of_file(struct ustack_object_reader *reader, struct file *file,
					    u64 origin)
{
	struct inode *inode = file_inode(file);
	struct ustack_object *object;
	struct ustack_stamps stamps;

	ustack_stamps_take(&stamps, file);
	object = ustack_object_find(inode, origin, &stamps);
	if (object)
		return object;

	object = ustack_object_alloc();
	if (!object)
		return NULL;
	ustack_object_reader_close(reader);
	attach_file(reader, file);
	object->stamps = reader->stamps;
	object->origin = origin;
	object->kind = classify(reader, &object->binary, origin);
	/* So that the next walk tries again. */
	object->stamps.unstable |= object->binary.is_incomplete;
	ustack_object_reader_close(reader);

	if (object->kind != USTACK_MAPPING_UNAVAILABLE)
		return ustack_object_publish(object, inode);
	pr_debug("cannot read the headers of %pD\n", file);
	ustack_object_free(object);
	return NULL;
}

/*
 * For a mapping of the offsets from @start to @end of @file, whose own object @whole
 * has no code there: the library that lies there, else @whole, or NULL as above. May sleep.
 */
struct ustack_object *ustack_member_of_file(struct ustack_object_reader *reader, struct file *file,
					    struct ustack_object *whole, u64 start, u64 end)
{
	struct ustack_object *member;
	u64 origin;
	bool read;

	if (!start || !ustack_file_is_readable(file) || start + sizeof(u32) > whole->stamps.size)
		return whole;
	ustack_object_reader_close(reader);
	attach_file(reader, file);
	read = ustack_find_origin(&reader->windows[0].window, start, &origin);
	ustack_object_reader_close(reader);
	if (!read || !origin)
		return read ? whole : NULL;
	member = ustack_object_of_file(reader, file, origin);
	return !member || ustack_has_code_at(&member->binary.elf, start, end) ? member : whole;
}

/* @object's file, with a reference, if that is still mapped at @address. May sleep. */
struct file *ustack_mapped_file(struct ustack_object_reader *reader, const struct ustack_object *object,
				u64 address)
{
	struct ustack_locked_vma locked;
	struct file *file;

	if (!ustack_lock_vma(&locked, reader->mm, address, reader->budget))
		return NULL;
	file = locked.vma ? locked.vma->vm_file : NULL;
	file = file && file_inode(file) == object->inode ? get_file(file) : NULL;
	ustack_unlock_vma(&locked);
	return file;
}

static bool attach_mapped_file(struct ustack_object_reader *reader, const struct ustack_object *object,
			u64 address)
{
	struct file *file __free(ustack_fput) = ustack_mapped_file(reader, object, address);

	if (!file || !ustack_file_is_readable(file))
		return false;
	attach_file(reader, file);
	return object->stamps.unstable ||
	       (!reader->stamps.unstable &&
		ustack_stamps_match(&object->stamps, file_inode(reader->file)));
}

/*
 * Makes the reader read @object, which is mapped at @address. False if the
 * mapping or the file has changed, or the walk has done all the work it may.
 */
bool ustack_object_reader_select(struct ustack_object_reader *reader, struct ustack_object *object, u64 address)
{
	struct ustack_window *windows[USTACK_WINDOWS];

	cond_resched();
	if (reader->object == object)
		return reader->work + ustack_reader_work(&reader->lookup) < MAX_WORK_PER_WALK;

	ustack_object_reader_close(reader);
	if (reader->work >= MAX_WORK_PER_WALK)
		return false;
	if (object == ustack_vdso) {
		for (int i = 0; i < USTACK_WINDOWS; i++)
			reader->windows[i].window = ustack_vdso_window();
	} else if (!attach_mapped_file(reader, object, address)) {
		ustack_object_reader_close(reader);
		return false;
	}

	reader->object = object;
	for (int i = 0; i < USTACK_WINDOWS; i++)
		windows[i] = &reader->windows[i].window;
	ustack_reader_init(&reader->lookup, &object->binary, windows);
	return true;
}

/* From the selected file. */
bool ustack_object_reader_read(struct ustack_object_reader *reader, u64 offset, void *to, size_t size)
{
	return ustack_window_read(&reader->windows[0].window, offset, to, size);
}
