/* SPDX-License-Identifier: GPL-2.0-only */
/* Small interfaces of today's kernels, under their own names, for kernels that lack them. */
#ifndef _USTACK_BACKPORTS_H
#define _USTACK_BACKPORTS_H

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/mount.h>
#include <linux/overflow.h>
#include <linux/sched.h>

#include "compat/features.h"

#ifndef PF_USER_WORKER
#define PF_USER_WORKER PF_IO_WORKER
#endif

#ifndef struct_size_t
#define struct_size_t(type, member, count) struct_size((type *)NULL, member, count)
#endif

#ifndef untagged_addr_remote
#define untagged_addr_remote(mm, address) ((void)(mm), untagged_addr(address))
#endif

#ifndef USTACK_HAVE_FILE_USER_PATH
/* Here overlayfs gives the file beneath the path of the one above. */
static inline const struct path *file_user_path(struct file *file)
{
	return &file->f_path;
}
#endif

#ifndef USTACK_HAVE_INODE_GET_MTIME
static inline struct timespec64 inode_get_mtime(const struct inode *inode)
{
	return inode->i_mtime;
}
#endif

#ifndef USTACK_HAVE_MNT_IDMAP
#define mnt_idmap mnt_user_ns
#endif

#ifndef USTACK_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef USTACK_HAVE_TASK_IS_RUNNABLE
static inline bool task_is_runnable(struct task_struct *task)
{
	return READ_ONCE(task->on_rq);
}
#endif

#endif /* _USTACK_BACKPORTS_H */
