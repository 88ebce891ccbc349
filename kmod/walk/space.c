// SPDX-License-Identifier: GPL-2.0-only
/*
 * From an address to its mapping, object and name.
 *
 * Asking the kernel takes a lock and a d_path(), so answers are cached, and each
 * walk checks those that it uses. One is still valid if the address space, the file,
 * the set of objects and the names of all files are as they were, which counters show
 * without a lock or a reference. Where a counter has moved, only the part that this
 * mapping depends on is compared again. Nothing here pins a file.
 */
#include <linux/auxvec.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "core/walk/frames.h"
#include "mm/path.h"
#include "mm/vma.h"
#include "objects/object_reader.h"
#include "objects/special.h"
#include "walk/space.h"

/* An unused space, else any: with the least recent, processes that take turns would all miss. */
static struct ustack_space *choose_victim(struct ustack_spaces *spaces)
{
	struct ustack_space *space;

	for (space = spaces->spaces; space < spaces->spaces + USTACK_SPACES; space++) {
		if (!space->mm || !atomic_read(&space->mm->mm_users))
			return space;
	}
	return &spaces->spaces[get_random_u32_below(USTACK_SPACES)];
}

static noinline struct ustack_space *space_for(struct ustack_spaces *spaces, struct mm_struct *mm)
{
	struct ustack_space *space;

	for (space = spaces->spaces; space < spaces->spaces + USTACK_SPACES && space->mm; space++) {
		if (space->mm == mm)
			return space;
	}

	space = choose_victim(spaces);
	if (space->mm)
		mmdrop(space->mm);
	mmgrab(mm);
	space->mm = mm;
	space->count = 0;
	space->return_trampoline = 0;
	space->serial = ++spaces->last_serial;
	space->has_interpreter = false;
	space->stack = (struct ustack_plain_memory){};
	return space;
}

void ustack_spaces_release(struct ustack_spaces *spaces)
{
	for (int i = 0; i < USTACK_SPACES; i++) {
		if (spaces->spaces[i].mm)
			mmdrop(spaces->spaces[i].mm);
		kvfree(spaces->spaces[i].mappings);
	}
	kfree(spaces->images);
}

/* No counter that a module can read changes with the mounts, so each walk asks for the path. */
static noinline bool mount_is_unchanged(struct ustack_spaces *spaces,
					const struct ustack_cached_mapping *cached)
{
	/* An exiting task has no root directory from which to look. */
	if (!current->fs)
		return true;
	if (spaces->mount != cached->path.mnt) {
		spaces->mount = cached->path.mnt;
		spaces->mount_path = ustack_mount_path(cached->path.mnt, spaces->path);
		spaces->mount_path_size = strlen(spaces->mount_path);
	}
	return spaces->mount_path_size == cached->mount_path_size &&
	       !strncmp(spaces->mount_path, cached->image->path, cached->mount_path_size);
}

/* Something has been renamed, but seldom this file or a folder above it. */
static noinline bool has_same_ancestry(struct ustack_cached_mapping *cached)
{
	unsigned int renames = read_seqbegin(&rename_lock);

	if (ustack_path_ancestry(&cached->path) != cached->ancestry)
		return false;
	cached->renames = renames;
	return true;
}

/* Some object or image has been retired, but seldom these. */
static noinline bool object_still_exists(struct ustack_spaces *spaces,
					 struct ustack_cached_mapping *cached)
{
	if (cached->image &&
	    !ustack_image_exists(cached->inode, cached->origin, cached->image, cached->image_id))
		return false;
	cached->generation = spaces->generation;
	return true;
}

/* The caller keeps the file from being freed. */
static __always_inline bool file_is_unchanged(struct ustack_spaces *spaces,
					      struct ustack_cached_mapping *cached)
{
	const struct ustack_object *object = cached->mapping.owner;

	if (!cached->reusable ||
	    (cached->generation != spaces->generation && !object_still_exists(spaces, cached)))
		return false;
	if (!cached->inode)
		return true;
	/* The dentry of a memfd is not freed by RCU, but it is unlinked from the start. */
	return ustack_stamps_match(&object->stamps, cached->inode) &&
	       !ustack_may_change_unseen(cached->inode) &&
	       (cached->unlinked || !d_unlinked(cached->path.dentry)) &&
	       (cached->renames == raw_read_seqcount(&rename_lock.seqcount) || !cached->ancestry ||
		has_same_ancestry(cached)) &&
	       (!cached->mount_path_size || mount_is_unchanged(spaces, cached));
}

/* If the mapping is still there, so is its file, and RCU keeps it readable. */
static __always_inline bool is_valid_without_lock(struct ustack_spaces *spaces,
						  struct ustack_cached_mapping *cached)
{
	unsigned int version;

	guard(rcu)();
	version = ustack_mm_version(spaces->current_space->mm);
	return !(version & 1) && cached->version == version && file_is_unchanged(spaces, cached);
}

/* Versions have 32 bits, and a process can bring an old one back within minutes. */
static void expire_old_versions(struct ustack_spaces *spaces, struct ustack_space *space)
{
	u64 now = get_jiffies_64();

	if (likely(now - space->versions_since <= HZ))
		return;
	space->versions_since = now;
	space->serial = ++spaces->last_serial;
	space->stack.version = 1;
	for (unsigned int i = 0; i < space->count; i++)
		space->mappings[i].version = 1;
}

/* Begins a walk; the caller holds ustack_objects_srcu until it ends. */
void ustack_spaces_enter(struct ustack_spaces *spaces, struct mm_struct *mm)
{
	struct ustack_space *space = spaces->current_space;
	struct path root;

	if (!space || space->mm != mm) {
		space = space_for(spaces, mm);
		spaces->current_space = space;
	}
	spaces->generation = atomic_long_read_acquire(&ustack_objects_generation);
	spaces->mount = NULL;
	spaces->nr_images = 0;
	expire_old_versions(spaces, space);
	/* A torn value only differs, which makes us look the paths up again. */
	root = current->fs ? data_race(current->fs->root) : space->root;
	if (!path_equal(&space->root, &root)) {
		space->root = root;
		space->count = 0;
	}
}

static u64 bias_of(const struct vm_area_struct *vma)
{
	return (vma->vm_file ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0) - vma->vm_start;
}

/* Most changes to an address space, such as a growing heap, leave its code alone. */
static bool is_valid_for_vma(struct ustack_spaces *spaces, struct ustack_cached_mapping *cached,
			     const struct vm_area_struct *vma)
{
	return cached->inode && vma->vm_file && cached->inode == file_inode(vma->vm_file) &&
	       path_equal(&cached->path, file_user_path(vma->vm_file)) &&
	       cached->mapping.start == vma->vm_start && cached->mapping.end == vma->vm_end &&
	       cached->mapping.bias == bias_of(vma) && file_is_unchanged(spaces, cached);
}

/* The first mapping that ends above @address. */
static unsigned int position_of(const struct ustack_space *space, u64 address)
{
	unsigned int low = 0, high = space->count;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (space->mappings[middle].mapping.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool grow(struct ustack_spaces *spaces, struct ustack_space *space)
{
	unsigned int room = max(2 * space->room, 8U);
	struct ustack_cached_mapping *mappings;

	if (room > USTACK_SPACE_MAPPINGS)
		return false;
	mappings = kvmalloc_array(room, sizeof(*mappings),
				  GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!mappings)
		return false;
	if (space->count)
		memcpy(mappings, space->mappings, space->count * sizeof(*mappings));
	ustack_forget_mappings(spaces->walk);
	kvfree(space->mappings);
	space->mappings = mappings;
	space->room = room;
	return true;
}

/* Puts spaces->found in place of those that it overlaps, and returns it. */
static struct ustack_cached_mapping *cache_found(struct ustack_spaces *spaces)
{
	struct ustack_cached_mapping *cached = &spaces->found;
	struct ustack_space *space = spaces->current_space;
	unsigned int first, last;

	if (space->count == space->room && !grow(spaces, space))
		space->count = 0;
	if (!space->room)
		return cached;
	first = position_of(space, cached->mapping.start);
	for (last = first; last < space->count; last++) {
		if (space->mappings[last].mapping.start >= cached->mapping.end)
			break;
	}
	memmove(&space->mappings[first + 1], &space->mappings[last],
		(space->count - last) * sizeof(*cached));
	space->mappings[first] = *cached;
	space->count += first + 1 - last;
	return &space->mappings[first];
}

static u64 auxiliary_value(const struct mm_struct *mm, unsigned long type)
{
	for (int i = 0; i + 1 < AT_VECTOR_SIZE && mm->saved_auxv[i] != AT_NULL; i += 2) {
		if (mm->saved_auxv[i] == type)
			return mm->saved_auxv[i + 1];
	}
	return 0;
}

/* Completes @cached. False if memory is short. */
static bool set_object(struct ustack_cached_mapping *cached, struct ustack_object *object, u16 kind,
		       const char *path)
{
	cached->image = ustack_object_image(object, kind, path);
	if (!cached->image) {
		cached->mapping.kind = USTACK_MAPPING_UNAVAILABLE;
		return false;
	}
	cached->image_id = cached->image->id;
	cached->origin = object->origin;
	cached->mapping.owner = object;
	cached->mapping.object = cached->image->id;
	cached->mapping.kind = object->kind;
	ustack_describe_mapping(&cached->mapping, &object->binary);
	cached->mapping.serial = object->stamps.unstable ? 0 : object->serial;
	return true;
}

/* Generated code lies in files that are being written and mapped shared: no archives. */
static struct ustack_object *find_object(struct ustack_object_reader *reader, struct file *file,
					 const struct ustack_mapping *mapping, bool is_shared)
{
	struct ustack_object *whole = ustack_object_of_file(reader, file, 0);
	u64 start = mapping->start + mapping->bias, end = mapping->end + mapping->bias;

	if (!whole || ustack_has_code_at(&whole->binary.elf, start, end) ||
	    (whole->stamps.unstable && is_shared))
		return whole;
	return ustack_member_of_file(reader, file, whole, start, end);
}

/* Completes spaces->found. True if a later walk may use the answer. */
static bool describe_file(struct ustack_spaces *spaces, struct ustack_object_reader *reader,
			  struct file *file, bool is_shared)
{
	struct ustack_cached_mapping *cached = &spaces->found;
	struct ustack_object *object = find_object(reader, file, &cached->mapping, is_shared);
	const struct dentry *dentry = file_user_path(file)->dentry;

	/* Before the path is made, so that a change in between is seen next time. */
	cached->renames = read_seqbegin(&rename_lock);
	cached->unlinked = d_unlinked(dentry) || dentry->d_flags & DCACHE_NORCU;
	cached->path = *file_user_path(file);
	cached->inode = file_inode(file);
	if (!(dentry->d_flags & DCACHE_NORCU))
		cached->ancestry = ustack_path_ancestry(&cached->path);
	if (current->fs && ustack_path_crosses_mounts(&cached->path))
		cached->mount_path_size = strlen(ustack_mount_path(cached->path.mnt, spaces->path));

	/* A frame in a file that cannot be read still gets its path. */
	if (!set_object(cached, object ?: ustack_opaque, USTACK_OBJECT_FILE,
			ustack_file_path(file, spaces->path)))
		return false;
	if (!object) {
		cached->mapping.kind = USTACK_MAPPING_UNAVAILABLE;
		return false;
	}
	spaces->current_space->has_interpreter |= object->binary.interpreter.runtime != 0;
	ustack_find_entry_stub(&cached->mapping, &object->binary.elf, &(struct ustack_program){
		.entry = auxiliary_value(reader->mm, AT_ENTRY),
		.interpreter = auxiliary_value(reader->mm, AT_BASE),
	});
	/* Without a root of its own, the task may have got another path than its siblings. */
	return !object->stamps.unstable && current->fs;
}

/* Takes over the lock, since neither files nor memory may be waited for under it. */
static bool describe_and_unlock(struct ustack_spaces *spaces, struct ustack_object_reader *reader,
				struct ustack_locked_vma *locked)
{
	struct vm_area_struct *vma = locked->vma;
	struct file *file __free(ustack_fput) = vma->vm_file ? get_file(vma->vm_file) : NULL;
	struct ustack_cached_mapping *cached = &spaces->found;
	const char *special = ustack_special_name(vma);
	bool is_shared = vma->vm_flags & VM_MAYSHARE;

	cached->mapping.start = vma->vm_start;
	cached->mapping.end = vma->vm_end;
	cached->mapping.bias = bias_of(vma);
	cached->mapping.kind = USTACK_MAPPING_NO_TABLES;
	cached->mapping.vdso = ustack_is_vdso(vma);
	cached->version = ustack_mm_version(reader->mm);
	cached->generation = spaces->generation;
	spaces->mount = NULL;	/* its path is overwritten */
	if (special)
		strscpy(spaces->path, special, sizeof(spaces->path));
	ustack_unlock_vma(locked);

	if (file)
		return describe_file(spaces, reader, file, is_shared);
	if (cached->mapping.vdso)
		return set_object(cached, ustack_vdso, USTACK_OBJECT_VDSO, spaces->path);
	return !special || set_object(cached, ustack_opaque, USTACK_OBJECT_SPECIAL, spaces->path);
}

static struct ustack_cached_mapping *unavailable(struct ustack_spaces *spaces)
{
	spaces->found = (typeof(spaces->found)){ .mapping.kind = USTACK_MAPPING_UNAVAILABLE };
	return &spaces->found;
}

static noinline struct ustack_cached_mapping *look_up(struct ustack_spaces *spaces, u64 address,
						      struct ustack_cached_mapping *earlier)
{
	struct ustack_object_reader *reader = spaces->reader;
	struct ustack_cached_mapping *found = &spaces->found;
	struct ustack_locked_vma locked;

	if (!ustack_lock_vma(&locked, reader->mm, address, reader->budget))
		return unavailable(spaces);
	if (!locked.vma || !(locked.vma->vm_flags & VM_EXEC)) {
		ustack_unlock_vma(&locked);
		return NULL;
	}
	if (earlier && is_valid_for_vma(spaces, earlier, locked.vma)) {
		earlier->version = ustack_mm_version(reader->mm);
		ustack_unlock_vma(&locked);
		return earlier;
	}

	*found = (typeof(*found)){};
	found->reusable = describe_and_unlock(spaces, reader, &locked);
	return cache_found(spaces);
}

static __always_inline struct ustack_cached_mapping *find_cached(struct ustack_spaces *spaces,
								 u64 address)
{
	struct ustack_space *space = spaces->current_space;
	struct ustack_cached_mapping *cached =
		container_of(*ustack_mapping_hint(spaces->walk, address), typeof(*cached), mapping);
	unsigned int position;

	/* The hint may be another space's. */
	if ((unsigned long)cached - (unsigned long)space->mappings < space->count * sizeof(*cached) &&
	    ustack_mapping_holds(&cached->mapping, address))
		return cached;
	position = position_of(space, address);
	if (position == space->count || space->mappings[position].mapping.start > address)
		return NULL;
	return &space->mappings[position];
}

static noinline bool grow_images(struct ustack_spaces *spaces)
{
	u32 room = max(2 * spaces->image_room, 32U);
	void *images = krealloc_array(spaces->images, room, sizeof(*spaces->images), USTACK_GFP);

	if (!images)
		return false;
	spaces->images = images;
	spaces->image_room = room;
	return true;
}

/* The code at @address in the space last entered, or NULL. Valid until the next call. May sleep. */
struct ustack_mapping *ustack_spaces_find(struct ustack_spaces *spaces, u64 address)
{
	struct ustack_cached_mapping *cached = find_cached(spaces, address);

	if (cached && ustack_has_base(spaces->walk, &cached->mapping))
		return &cached->mapping;
	if (unlikely(!cached || !is_valid_without_lock(spaces, cached))) {
		cached = look_up(spaces, address, cached);
		if (!cached)
			return NULL;
	}
	if (cached->image) {
		if (spaces->nr_images == spaces->image_room && !grow_images(spaces))
			return &unavailable(spaces)->mapping;
		/* Duplicates do no harm, and the core seldom asks for one mapping twice. */
		spaces->images[spaces->nr_images++] = cached->image;
		ustack_object_touch(cached->mapping.owner);
	}
	return &cached->mapping;
}
