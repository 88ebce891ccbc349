// SPDX-License-Identifier: GPL-2.0-only
/*
 * The one file that a walk is reading at the moment. Objects hold no files, so
 * it is borrowed from the mapping at hand.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "uapi/ustack.h"
#include "walk/object.h"
#include "walk/source.h"
#include "walk/special.h"

/* Table bytes that one walk may decode: several times the .eh_frame of libLLVM. */
#define MAX_WORK_PER_WALK	SZ_32M
/* Headers and searches decode little. The deepest stack needs half of these, with no cache. */
#define MAX_PAGES_PER_WALK	(32 * USTACK_MAX_DEPTH)

static bool refill(struct ustack_window *window, u64 offset)
{
	struct ustack_file_window *ours = container_of(window, struct ustack_file_window, window);

	window->size = 0;
	if (offset >= ours->file_size || ++*ours->pages_read > MAX_PAGES_PER_WALK)
		return false;
	window->data = ustack_file_page(&ours->reader, offset);
	if (!window->data)
		return false;
	window->start = offset & PAGE_MASK;
	window->size = min_t(u64, PAGE_SIZE, ours->file_size - window->start);
	return true;
}

static void attach_file(struct ustack_source *source, struct file *file)
{
	source->file = get_file(file);
	ustack_stamps_take(&source->stamps, file_inode(file));
	for (int i = 0; i < USTACK_STREAMS; i++) {
		source->windows[i] = (struct ustack_file_window){
			.window.refill = refill,
			.reader.file = file,
			.reader.patience = source->patience,
			.file_size = source->stamps.size,
			.pages_read = &source->pages_read,
		};
	}
}

void ustack_source_close(struct ustack_source *source)
{
	if (source->object) {
		source->work += source->reader.work;
		source->object = NULL;
		kvfree(source->own_index);
		source->own_index = NULL;
	}
	if (!source->file)
		return;

	for (int i = 0; i < USTACK_STREAMS; i++)
		ustack_file_reader_release(&source->windows[i].reader);
	fput(source->file);
	source->file = NULL;
}

/* Whether all that was read since the file was selected comes from one version of it. */
bool ustack_source_unchanged(const struct ustack_source *source)
{
	const struct inode *inode;

	if (!source->file)
		return true;
	inode = file_inode(source->file);
	return ustack_stamps_hold(&source->stamps, inode) &&
	       (source->stamps.unsettled || !ustack_has_writers(inode));
}

static enum ustack_mapping_kind parse_headers(struct ustack_source *source, struct ustack_elf *elf)
{
	enum ustack_fault fault = USTACK_FAULT_NOT_ELF;

	if (ustack_file_is_readable(source->file))
		fault = ustack_elf_parse(elf, &source->windows[0].window, source->stamps.size);
	if (fault == USTACK_FAULT_UNAVAILABLE || elf->build_id_unavailable ||
	    !ustack_source_unchanged(source))
		return USTACK_MAPPING_UNAVAILABLE;
	if (!fault && elf->arch == USTACK_NATIVE_ARCH)
		return ustack_elf_has_tables(elf) ? USTACK_MAPPING_TABLES : USTACK_MAPPING_NO_TABLES;

	/* Code in a file that is not ours to parse, such as a JIT's memfd, has no tables. */
	memset(elf, 0, sizeof(*elf));
	if (!fault || fault == USTACK_FAULT_NOT_ELF || fault == USTACK_FAULT_FOREIGN)
		return USTACK_MAPPING_NO_TABLES;
	return USTACK_MAPPING_DAMAGED;
}

/* The object for @file as it is now, or NULL if that cannot be had just now. May sleep. */
struct ustack_object *ustack_source_describe(struct ustack_source *source, struct file *file)
{
	struct inode *inode = file_inode(file);
	struct ustack_object *object;
	struct ustack_stamps stamps;

	ustack_stamps_take(&stamps, inode);
	object = ustack_object_find(inode, &stamps);
	if (object)
		return object;

	object = ustack_object_alloc();
	if (!object)
		return NULL;
	ustack_source_close(source);
	attach_file(source, file);
	object->stamps = source->stamps;
	object->kind = parse_headers(source, &object->elf);
	ustack_source_close(source);

	if (object->kind != USTACK_MAPPING_UNAVAILABLE)
		return ustack_object_publish(object, inode);
	ustack_object_free(object);
	return NULL;
}

/* @object's file, with a reference, if that is still mapped at @address. May sleep. */
struct file *ustack_mapped_file(struct ustack_source *source, const struct ustack_object *object,
				u64 address)
{
	struct ustack_locked_vma locked;
	struct file *file;

	if (!ustack_lock_vma(&locked, source->mm, address, source->patience))
		return NULL;
	file = locked.vma ? locked.vma->vm_file : NULL;
	file = file && file_inode(file) == object->inode ? get_file(file) : NULL;
	ustack_unlock_vma(&locked);
	return file;
}

static bool borrow_file(struct ustack_source *source, const struct ustack_object *object,
			u64 address)
{
	struct file *file __free(fput) = ustack_mapped_file(source, object, address);

	if (!file || !ustack_file_is_readable(file))
		return false;
	attach_file(source, file);
	return object->stamps.unsettled ||
	       (!source->stamps.unsettled &&
		ustack_stamps_hold(&object->stamps, file_inode(source->file)));
}

void ustack_source_use_index(struct ustack_source *source, const struct ustack_index *index)
{
	struct ustack_window *windows[USTACK_STREAMS];

	for (int i = 0; i < USTACK_STREAMS; i++)
		windows[i] = &source->windows[i].window;
	source->work += source->reader.work;
	ustack_reader_init(&source->reader, &source->object->elf, index, windows);
}

/*
 * Turns the reader to @object, which is mapped at @address. False if the
 * mapping or the file has changed, or the walk has done all the work it may.
 */
bool ustack_source_select(struct ustack_source *source, struct ustack_object *object, u64 address)
{
	cond_resched();
	if (source->object == object)
		return source->work + source->reader.work < MAX_WORK_PER_WALK;

	ustack_source_close(source);
	if (source->work >= MAX_WORK_PER_WALK)
		return false;
	if (object == ustack_vdso) {
		for (int i = 0; i < USTACK_STREAMS; i++)
			source->windows[i].window = ustack_vdso_window();
	} else if (!borrow_file(source, object, address)) {
		ustack_source_close(source);
		return false;
	}

	source->object = object;
	source->reader.work = 0;
	ustack_source_use_index(source, NULL);
	return true;
}

/* From the selected file. */
bool ustack_source_read(struct ustack_source *source, u64 offset, void *to, size_t size)
{
	return ustack_window_read(&source->windows[0].window, offset, to, size);
}
