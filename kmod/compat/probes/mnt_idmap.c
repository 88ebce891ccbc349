// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a mount's id mapping has a type of its own. */
#include <linux/mount.h>

void *probe(struct vfsmount *mount);

void *probe(struct vfsmount *mount)
{
	return mnt_idmap(mount);
}
