/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling whether a file's contents may have changed. */
#ifndef _USTACK_STAMPS_H
#define _USTACK_STAMPS_H

#include <linux/backing-dev.h>
#include <linux/fs.h>
#include <linux/shmem_fs.h>

#include "compat/compat.h"

struct ustack_stamps {
	loff_t size;
	struct timespec64 mtime;
	struct timespec64 ctime;
	/* It can change without a trace, so nothing read from it may be kept. */
	bool unstable;
};

/*
 * A write sets the times before the data, and holds the inode's lock or counts as
 * direct I/O until it is done. The first store through a new mapping sets them too,
 * but not on tmpfs, and some remote file systems leave them to their server.
 */
static inline bool ustack_writes_are_stamped(const struct inode *inode)
{
	smp_rmb(); /* the caller has read the times first */
	return mapping_can_writeback(inode->i_mapping) && !IS_NOCMTIME(inode) &&
	       !rwsem_is_locked((struct rw_semaphore *)&inode->i_rwsem) &&
	       !atomic_read(&inode->i_dio_count);
}

/* Whether its contents could change while its size and times stay as they are now. */
static inline bool ustack_may_change_unseen(const struct inode *inode)
{
	return mapping_writably_mapped(inode->i_mapping) ||
	       (unlikely(inode_is_open_for_write(inode)) && !ustack_writes_are_stamped(inode));
}

static inline bool ustack_stamps_match(const struct ustack_stamps *stamps, const struct inode *inode)
{
	return stamps->size == i_size_read(inode) &&
	       stamps->ctime.tv_nsec == inode_get_ctime(inode).tv_nsec &&
	       stamps->ctime.tv_sec == inode_get_ctime(inode).tv_sec &&
	       stamps->mtime.tv_nsec == inode_get_mtime(inode).tv_nsec &&
	       stamps->mtime.tv_sec == inode_get_mtime(inode).tv_sec;
}

/* A memfd's own descriptor is not counted as a writer, and its stores need not fault. */
static inline bool ustack_is_unsealed_memfd(const struct inode *inode)
{
	return inode->i_sb->s_flags & SB_KERNMOUNT &&
	       !(shmem_mapping(inode->i_mapping) &&
		 container_of_const(inode, struct shmem_inode_info, vfs_inode)->seals & F_SEAL_WRITE);
}

static inline void ustack_stamps_take(struct ustack_stamps *stamps, const struct file *file)
{
	const struct inode *inode = file_inode(file);
	/* A second write within the clock's resolution would leave the times as they are. */
	s64 resolution = max_t(s64, 2 * TICK_NSEC, inode->i_sb->s_time_gran);
	struct timespec64 now, age;

	stamps->size = i_size_read(inode);
	stamps->mtime = inode_get_mtime(inode);
	stamps->ctime = inode_get_ctime(inode);
	ktime_get_coarse_real_ts64(&now);
	age = timespec64_sub(now, stamps->ctime);
	stamps->unstable = ustack_may_change_unseen(inode) || ustack_is_unsealed_memfd(inode) ||
			   ustack_stores_go_unreported(file) || abs(timespec64_to_ns(&age)) < resolution;
}

#endif /* _USTACK_STAMPS_H */
