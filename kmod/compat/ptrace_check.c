// SPDX-License-Identifier: GPL-2.0-only
/*
 * ptrace_may_access() for a module.
 *
 * It is not exported, but reading /proc/PID/personality makes the same check as
 * an attach, even for a task that has no address space any more. The file comes
 * from a mount of our own, which no process can see or mount anything over.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uio.h>

#include "compat/ptrace_check.h"

/* Exported by all kernels, but declared in a public header only by newer ones. */
extern typeof(int (struct dentry *, struct vfsmount *, const char *, unsigned int, struct path *))
	vfs_path_lookup;

/* For the caller's PID namespace. Release it with mntput(). */
struct vfsmount *ustack_mount_proc(void)
{
	struct file_system_type *type = get_fs_type("proc");
	struct vfsmount *proc;

	if (!type)
		return ERR_PTR(-EOPNOTSUPP);
	/* SB_NOUSER keeps the rules about paths in Landlock and AppArmor out of the answer. */
	proc = vfs_kern_mount(type, SB_KERNMOUNT | SB_NOUSER, type->name, NULL);
	module_put(type->owner);
	return proc;
}

/* Passes over the file's mode, which CAP_SYS_PTRACE would not. */
static int read_personality(struct vfsmount *proc, pid_t tid)
{
	char name[sizeof("4294967295/personality")], byte;
	struct kvec vector = { &byte, sizeof(byte) };
	struct iov_iter iter;
	struct kiocb request;
	struct file *file;
	struct path path;
	ssize_t ret;

	snprintf(name, sizeof(name), "%u/personality", tid);
	ret = vfs_path_lookup(proc->mnt_root, proc, name, 0, &path);
	if (ret)
		return ret;
	file = dentry_open(&path, O_RDONLY, current_cred());
	path_put(&path);
	if (IS_ERR(file))
		return PTR_ERR(file);

	/* kernel_read() refuses a file that has only a read method. */
	init_sync_kiocb(&request, file);
	iov_iter_kvec(&iter, ITER_DEST, &vector, 1, sizeof(byte));
	ret = seq_read_iter(&request, &iter);
	fput(file);
	return ret > 0 ? 0 : ret ?: -EIO;
}

/* Whether the caller may attach to @task: 0, -EACCES, -ESRCH, -EINTR or -ENOMEM. May sleep. */
int ustack_ptrace_check(struct vfsmount *proc, struct task_struct *task)
{
	struct pid_namespace *ns = proc_pid_ns(proc->mnt_sb);
	pid_t tid;
	int err;

	/* Exit and execve can hand the number to another task meanwhile. */
	do {
		tid = task_pid_nr_ns(task, ns);
		if (!tid)
			return -ESRCH;
		err = read_personality(proc, tid);
	} while (tid != task_pid_nr_ns(task, ns));

	if (err == -ENOENT)
		return -ESRCH;
	return err == -EPERM ? -EACCES : err;
}
