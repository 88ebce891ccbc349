// SPDX-License-Identifier: GPL-2.0-only
/*
 * From an address to its mapping, object and name.
 *
 * Asking the kernel takes a lock and a d_path(), so answers are remembered. One
 * still holds if neither the address space nor the file has changed, nothing has
 * been renamed and its mount has not moved, all of which shows without a lock or
 * a reference. If the address space has changed, the mapping is compared again
 * under its own lock, so other mappings cost nothing. Nothing here pins a file.
 */
#include <linux/auxvec.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "compat/compat.h"
#include "walk/object.h"
#include "walk/path.h"
#include "walk/source.h"
#include "walk/space.h"
#include "walk/special.h"

static struct ustack_space *space_for(struct ustack_spaces *spaces, struct mm_struct *mm)
{
	struct ustack_space *space;

	for (space = spaces->spaces; space < spaces->spaces + USTACK_SPACES; space++) {
		if (space->mm == mm)
			return space;
	}

	space = &spaces->spaces[spaces->next_victim++ % USTACK_SPACES];
	if (space->mm)
		mmdrop(space->mm);
	mmgrab(mm);
	space->mm = mm;
	space->count = 0;
	space->return_trampoline = 0;
	return space;
}

void ustack_spaces_release(struct ustack_spaces *spaces)
{
	for (int i = 0; i < USTACK_SPACES; i++) {
		if (spaces->spaces[i].mm)
			mmdrop(spaces->spaces[i].mm);
	}
}

/* No counter that a module can read changes with the mounts, so this asks for the path. */
static noinline bool mount_is_as_known(struct ustack_spaces *spaces,
				       const struct ustack_known_mapping *known)
{
	const char *now;

	/* An exiting task has no root directory from which to look. */
	if (!current->fs)
		return true;
	now = ustack_mount_path(known->path.mnt, spaces->path);
	return strlen(now) == known->mount_path_size &&
	       !strncmp(now, known->image->path, known->mount_path_size);
}

/* The caller keeps the file from being freed. */
static __always_inline bool file_is_as_known(struct ustack_spaces *spaces,
					     const struct ustack_known_mapping *known)
{
	const struct ustack_object *object = known->mapping.owner;

	if (!known->inode)
		return true;
	/* The dentry of a memfd is not freed by RCU, but it is unlinked from the start. */
	return ustack_stamps_hold(&object->stamps, known->inode) &&
	       !ustack_has_writers(known->inode) &&
	       (known->unlinked || !d_unlinked(known->path.dentry)) &&
	       known->renames == raw_read_seqcount(&rename_lock.seqcount) &&
	       (!known->mount_path_size || mount_is_as_known(spaces, known));
}

/* Under RCU: if the mapping is still there, so is its file, and RCU keeps it readable. */
static __always_inline bool holds_at_version(struct ustack_spaces *spaces,
					     const struct ustack_known_mapping *known,
					     unsigned int version)
{
	if (version & 1 || known->version != version || !file_is_as_known(spaces, known))
		return false;
	if (known->mapping.owner)
		ustack_object_touch(known->mapping.owner);
	return true;
}

static bool holds_without_lock(struct ustack_spaces *spaces,
			       const struct ustack_known_mapping *known)
{
	guard(rcu)();
	return holds_at_version(spaces, known, ustack_mm_version(spaces->current_space->mm));
}

static bool all_told_still_hold(struct ustack_spaces *spaces, struct mm_struct *mm)
{
	unsigned int version;

	guard(rcu)();
	version = ustack_mm_version(mm);
	for (unsigned int i = 0; i < spaces->nr_told; i++) {
		if (!holds_at_version(spaces, spaces->told[i], version))
			return false;
	}
	return true;
}

/* Versions have 32 bits, and a process can bring an old one back within minutes. */
static void forget_old_versions(struct ustack_space *space)
{
	u64 now = get_jiffies_64();

	if (likely(now - space->versions_since <= HZ))
		return;
	space->versions_since = now;
	for (unsigned int i = 0; i < space->count; i++)
		space->mappings[i].version = 1;
}

/*
 * Begins a walk; the caller holds ustack_objects_srcu until it ends. True if
 * all answers since this last returned false still hold.
 */
bool ustack_spaces_enter(struct ustack_spaces *spaces, struct mm_struct *mm)
{
	long generation = atomic_long_read_acquire(&ustack_objects_generation);
	struct ustack_space *space = spaces->current_space;
	bool same = space && space->mm == mm && spaces->told_is_whole;
	struct path root;

	if (!same)
		space = space_for(spaces, mm);
	forget_old_versions(space);
	/* A torn value only differs, which makes us look the paths up again. */
	root = current->fs ? data_race(current->fs->root) : space->root;
	if (space->generation != generation || !path_equal(&space->root, &root)) {
		space->generation = generation;
		space->root = root;
		space->count = 0;
	} else if (same && all_told_still_hold(spaces, mm)) {
		return true;
	}
	spaces->current_space = space;
	spaces->nr_told = 0;
	spaces->told_is_whole = true;
	return false;
}

static u64 bias_of(const struct vm_area_struct *vma)
{
	return (vma->vm_file ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0) - vma->vm_start;
}

/* Most changes to an address space, such as a growing heap, leave its code alone. */
static bool holds_for_vma(struct ustack_spaces *spaces, const struct ustack_known_mapping *known,
			  const struct vm_area_struct *vma)
{
	return known->inode && vma->vm_file && known->inode == file_inode(vma->vm_file) &&
	       path_equal(&known->path, file_user_path(vma->vm_file)) &&
	       known->mapping.start == vma->vm_start && known->mapping.end == vma->vm_end &&
	       known->mapping.bias == bias_of(vma) && file_is_as_known(spaces, known);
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

/* Puts @known in place of those that it overlaps. */
static void remember(struct ustack_space *space, const struct ustack_known_mapping *known)
{
	unsigned int first, last;

	if (space->count == USTACK_SPACE_MAPPINGS)
		space->count = 0;
	first = position_of(space, known->mapping.start);
	for (last = first; last < space->count; last++) {
		if (space->mappings[last].mapping.start >= known->mapping.end)
			break;
	}
	memmove(&space->mappings[first + 1], &space->mappings[last],
		(space->count - last) * sizeof(*known));
	space->mappings[first] = *known;
	space->count += first + 1 - last;
}

static u64 auxiliary_value(const struct mm_struct *mm, unsigned long type)
{
	for (int i = 0; i + 1 < AT_VECTOR_SIZE && mm->saved_auxv[i] != AT_NULL; i += 2) {
		if (mm->saved_auxv[i] == type)
			return mm->saved_auxv[i + 1];
	}
	return 0;
}

/* Whether the process's first instruction, or the program's, lies in @mapping's file. */
static bool is_program_or_interpreter(const struct mm_struct *mm,
				      const struct ustack_mapping *mapping,
				      const struct ustack_elf *elf)
{
	u64 stub = elf->entry_stub.offset - mapping->bias;
	u64 interpreter = auxiliary_value(mm, AT_BASE);

	if (stub == auxiliary_value(mm, AT_ENTRY))
		return true;
	for (int i = 0; interpreter && i < elf->nr_segments; i++) {
		const struct ustack_region *segment = &elf->segments[i];

		if (segment->offset - mapping->bias == interpreter + segment->address)
			return true;
	}
	return false;
}

/* Completes @known. False if memory is short. */
static bool adopt_object(struct ustack_known_mapping *known, struct ustack_object *object, u16 kind,
			 const char *path)
{
	known->image = ustack_object_image(object, kind, path);
	if (!known->image) {
		known->mapping.kind = USTACK_MAPPING_UNAVAILABLE;
		return false;
	}
	known->mapping.owner = object;
	known->mapping.object = known->image->id;
	known->mapping.kind = object->kind;
	known->mapping.table = object->stamps.unsettled ? 0 : object->serial;
	return true;
}

/* Completes spaces->found. True if the answer may be remembered. */
static bool describe_file(struct ustack_spaces *spaces, struct ustack_source *source,
			  struct file *file)
{
	struct ustack_known_mapping *known = &spaces->found;
	struct ustack_object *object = ustack_source_describe(source, file);
	const struct dentry *dentry = file_user_path(file)->dentry;

	/* Before the path is made, so that a change in between is seen next time. */
	known->renames = read_seqbegin(&rename_lock);
	known->unlinked = d_unlinked(dentry) || dentry->d_flags & DCACHE_NORCU;
	known->path = *file_user_path(file);
	known->inode = file_inode(file);
	if (current->fs && ustack_path_crosses_mounts(&known->path))
		known->mount_path_size = strlen(ustack_mount_path(known->path.mnt, spaces->path));

	/* A frame in a file that cannot be read still gets its path. */
	if (!adopt_object(known, object ?: ustack_opaque, USTACK_OBJECT_FILE,
			  ustack_file_path(file, spaces->path)))
		return false;
	if (!object) {
		known->mapping.kind = USTACK_MAPPING_UNAVAILABLE;
		return false;
	}
	if (is_program_or_interpreter(source->mm, &known->mapping, &object->elf))
		known->mapping.entry_stub = object->elf.entry_stub;
	/* Without a root of its own, the task may have got another path than its siblings. */
	return !object->stamps.unsettled && current->fs;
}

/* Takes over the lock, since neither files nor memory may be waited for under it. */
static bool describe_and_unlock(struct ustack_spaces *spaces, struct ustack_source *source,
				struct ustack_locked_vma *locked)
{
	struct vm_area_struct *vma = locked->vma;
	struct file *file __free(fput) = vma->vm_file ? get_file(vma->vm_file) : NULL;
	struct ustack_known_mapping *known = &spaces->found;
	const char *special = ustack_special_name(vma);

	known->mapping.start = vma->vm_start;
	known->mapping.end = vma->vm_end;
	known->mapping.bias = bias_of(vma);
	known->mapping.kind = USTACK_MAPPING_NO_TABLES;
	known->mapping.vdso = ustack_is_vdso(vma);
	known->version = ustack_mm_version(source->mm);
	if (special)
		strscpy(spaces->path, special);
	ustack_unlock_vma(locked);

	if (file)
		return describe_file(spaces, source, file);
	if (known->mapping.vdso)
		return adopt_object(known, ustack_vdso, USTACK_OBJECT_VDSO, spaces->path);
	return !special || adopt_object(known, ustack_opaque, USTACK_OBJECT_SPECIAL, spaces->path);
}

static struct ustack_known_mapping *no_mapping(struct ustack_spaces *spaces,
					       enum ustack_mapping_kind kind)
{
	spaces->found = (struct ustack_known_mapping){ .mapping.kind = kind };
	return &spaces->found;
}

static noinline struct ustack_known_mapping *look_up(struct ustack_spaces *spaces,
						     struct ustack_source *source, u64 address,
						     struct ustack_known_mapping *earlier)
{
	struct ustack_locked_vma locked;

	if (!ustack_lock_vma(&locked, source->mm, address, source->patience))
		return no_mapping(spaces, USTACK_MAPPING_UNAVAILABLE);
	if (!locked.vma || !(locked.vma->vm_flags & VM_EXEC)) {
		ustack_unlock_vma(&locked);
		return no_mapping(spaces, USTACK_MAPPING_UNMAPPED);
	}
	if (earlier && holds_for_vma(spaces, earlier, locked.vma)) {
		earlier->version = ustack_mm_version(source->mm);
		ustack_unlock_vma(&locked);
		return earlier;
	}

	memset(&spaces->found, 0, sizeof(spaces->found));
	if (describe_and_unlock(spaces, source, &locked))
		remember(spaces->current_space, &spaces->found);
	return &spaces->found;
}

/* What holds @address in the space last entered. Valid until the next call. May sleep. */
const struct ustack_known_mapping *ustack_spaces_find(struct ustack_spaces *spaces,
						      struct ustack_source *source, u64 address)
{
	struct ustack_space *space = spaces->current_space;
	unsigned int position = position_of(space, address);
	struct ustack_known_mapping *known = &space->mappings[position];

	if (position == space->count || known->mapping.start > address)
		known = NULL;
	if (!known || !holds_without_lock(spaces, known)) {
		known = look_up(spaces, source, address, known);
		if (known->mapping.owner)
			ustack_object_touch(known->mapping.owner);
	}

	if (known == &spaces->found || spaces->nr_told == ARRAY_SIZE(spaces->told))
		spaces->told_is_whole = false;
	else
		spaces->told[spaces->nr_told++] = known;
	return known;
}
