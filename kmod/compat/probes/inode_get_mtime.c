// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if an inode's modification time has an accessor. */
#include <linux/fs.h>

struct timespec64 probe(struct inode *inode);

struct timespec64 probe(struct inode *inode)
{
	return inode_get_mtime(inode);
}
