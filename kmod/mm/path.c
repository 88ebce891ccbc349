// SPDX-License-Identifier: GPL-2.0-only
/* The name of a mapped file. */
#include <linux/dcache.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/hash.h>
#include <linux/mount.h>
#include <linux/workqueue.h>

#include "compat/backports.h"
#include "mm/path.h"

struct path_work {
	struct work_struct work;
	const struct path *path;
	char *buffer;
	const char *name;
};

static void make_path(struct work_struct *work)
{
	struct path_work *request = container_of(work, struct path_work, work);

	request->name = d_path(request->path, request->buffer, PATH_MAX);
}

static const char *checked_name(const char *name)
{
	return IS_ERR(name) ? "//toolong" : name;
}

/* Whether the name of @path depends on where a mount is. Needs current->fs. */
bool ustack_path_crosses_mounts(const struct path *path)
{
	struct path root;
	bool below_root;

	/* A memfd and its kin have made-up names. */
	if (path->mnt->mnt_flags & MNT_INTERNAL)
		return false;
	get_fs_root(current->fs, &root);
	below_root = path->mnt == root.mnt && is_subdir(path->dentry, root.dentry);
	path_put(&root);
	return !below_root;
}

/*
 * A number, never 0, that changes when @path or a folder above it in its mount is
 * renamed: that raises the sequence count of the dentry that moves. Only for
 * dentries that RCU frees.
 */
u64 ustack_path_ancestry(const struct path *path)
{
	const struct dentry *top = path->mnt->mnt_root;
	const struct dentry *dentry = path->dentry;
	u64 hash = 0;

	guard(rcu)();
	/* Anything deeper has no name but "//toolong". */
	for (int depth = 0; depth < PATH_MAX / 2 && dentry != top; depth++) {
		unsigned int sequence = raw_read_seqcount(&dentry->d_seq);
		const struct dentry *parent = READ_ONCE(dentry->d_parent);

		hash = (rol64(hash, 29) + (unsigned long)dentry + ((u64)sequence << 32)) *
		       GOLDEN_RATIO_64;
		if (parent == dentry)
			break;
		dentry = parent;
	}
	return hash | 1;
}

/* Where @mount is now. @buffer has PATH_MAX bytes. Needs current->fs. Does not sleep. */
const char *ustack_mount_path(struct vfsmount *mount, char *buffer)
{
	const struct path top = { .mnt = mount, .dentry = mount->mnt_root };

	return checked_name(d_path(&top, buffer, PATH_MAX));
}

/* As /proc/self/maps shows it. @buffer has PATH_MAX bytes. May sleep. */
const char *ustack_file_path(struct file *file, char *buffer)
{
	/* On overlayfs, what is mapped is the file beneath. */
	struct path_work request = { .path = file_user_path(file), .buffer = buffer };

	if (current->fs) {
		make_path(&request.work);
	} else {
		/* d_path() needs a root directory, and an exiting task has none left. */
		INIT_WORK_ONSTACK(&request.work, make_path);
		queue_work(system_highpri_wq, &request.work);
		flush_work(&request.work);
		destroy_work_on_stack(&request.work);
	}
	return checked_name(request.name);
}
