// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/ustack: permissions, and moving ioctl arguments in and out.
 *
 * Capabilities are checked at each use and not only at open, so a descriptor
 * is of no use to a process that merely inherits or is sent it.
 */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "base/counters.h"
#include "consumers/device/device.h"
#include "consumers/device/on_demand.h"
#include "consumers/device/setup.h"
#include "consumers/device/trigger.h"
#include "consumers/device/verify.h"
#include "objects/object.h"
#include "session/files.h"

union argument {
	struct ustack_status status;
	struct ustack_setup setup;
	struct ustack_trigger trigger;
	struct ustack_session_status session_status;
	struct ustack_snapshot snapshot;
	struct ustack_release release;
	struct ustack_read_held read_held;
	struct ustack_kernel_symbol kernel_symbol;
	struct ustack_trace trace;
	struct ustack_held_file held_file;
};

/* Each request as this version defines it, by its number. */
static const unsigned int commands[] = {
	[_IOC_NR(USTACK_IOC_STATUS)] = USTACK_IOC_STATUS,
	[_IOC_NR(USTACK_IOC_SETUP)] = USTACK_IOC_SETUP,
	[_IOC_NR(USTACK_IOC_ADD_TRIGGER)] = USTACK_IOC_ADD_TRIGGER,
	[_IOC_NR(USTACK_IOC_ENABLE)] = USTACK_IOC_ENABLE,
	[_IOC_NR(USTACK_IOC_DISABLE)] = USTACK_IOC_DISABLE,
	[_IOC_NR(USTACK_IOC_SESSION_STATUS)] = USTACK_IOC_SESSION_STATUS,
	[_IOC_NR(USTACK_IOC_SNAPSHOT)] = USTACK_IOC_SNAPSHOT,
	[_IOC_NR(USTACK_IOC_RELEASE)] = USTACK_IOC_RELEASE,
	[_IOC_NR(USTACK_IOC_READ_HELD)] = USTACK_IOC_READ_HELD,
	[_IOC_NR(USTACK_IOC_KERNEL_SYMBOL)] = USTACK_IOC_KERNEL_SYMBOL,
	[_IOC_NR(USTACK_IOC_TRACE)] = USTACK_IOC_TRACE,
	[_IOC_NR(USTACK_IOC_OPEN_FILE)] = USTACK_IOC_OPEN_FILE,
	[_IOC_NR(USTACK_IOC_RELEASE_FILE)] = USTACK_IOC_RELEASE_FILE,
};

static const struct ustack_tracer_ops *syscall_tracer;
static u64 lacks;

static struct ustack_session *session_of(struct file *file)
{
	/* Pairs with the cmpxchg in set_up(). */
	return smp_load_acquire(&file->private_data);
}

static struct ustack_session *permitted_session(struct file *file)
{
	struct ustack_session *session = session_of(file);

	if (!session)
		return ERR_PTR(-ENXIO);
	if (session->flags & USTACK_SETUP_READS_MEMORY && !capable(CAP_SYS_PTRACE))
		return ERR_PTR(-EPERM);
	return session;
}

static int set_up(struct file *file, struct ustack_setup *setup)
{
	struct ustack_session *session = ustack_session_create(setup, syscall_tracer);

	if (IS_ERR(session))
		return PTR_ERR(session);
	if (!cmpxchg(&file->private_data, NULL, session))
		return 0;
	ustack_session_destroy(session);
	return -EEXIST;
}

static void get_status(struct ustack_status *status)
{
	ustack_counters_sum(status, &ustack_counters, sizeof(*status));
	status->abi_version = USTACK_ABI_VERSION;
	status->consumers = ustack_consumers();
	status->lacks = lacks;
	ustack_objects_status(status);
}

static int run_file_command(struct ustack_files *files, unsigned int command,
			    const struct ustack_held_file *request)
{
	if (!files || request->reserved)
		return -EINVAL;
	if (command == USTACK_IOC_OPEN_FILE)
		return ustack_files_open(files, request->object);
	return ustack_files_release(files, request->object, true);
}

static long run_command(struct file *file, unsigned int command, union argument *argument)
{
	struct ustack_session *session;

	if (command == USTACK_IOC_STATUS) {
		get_status(&argument->status);
		return 0;
	}
	if (command == USTACK_IOC_SETUP)
		return set_up(file, &argument->setup);

	session = permitted_session(file);
	if (IS_ERR(session))
		return PTR_ERR(session);

	switch (command) {
	case USTACK_IOC_ADD_TRIGGER:
		return ustack_trigger_add(session, &argument->trigger);
	case USTACK_IOC_ENABLE:
	case USTACK_IOC_DISABLE:
		ustack_session_enable(session, command == USTACK_IOC_ENABLE);
		return 0;
	case USTACK_IOC_SESSION_STATUS:
		ustack_session_status(session, &argument->session_status);
		return 0;
	case USTACK_IOC_SNAPSHOT:
		return ustack_session_snapshot(session, &argument->snapshot);
	case USTACK_IOC_RELEASE:
		return ustack_verify_release(session, argument->release.cookie);
	case USTACK_IOC_READ_HELD:
		return ustack_verify_read(session, &argument->read_held);
	case USTACK_IOC_KERNEL_SYMBOL:
		return ustack_session_name_kernel_frame(session, &argument->kernel_symbol);
	case USTACK_IOC_TRACE:
		return session->tracer->start(session, &argument->trace);
	case USTACK_IOC_OPEN_FILE:
	case USTACK_IOC_RELEASE_FILE:
		return run_file_command(session->files, command, &argument->held_file);
	}
	return -ENOTTY;
}

static int copy_out(void __user *to, size_t their_size, const void *from, size_t our_size)
{
	size_t common = min(their_size, our_size);

	if (copy_to_user(to, from, common) || clear_user(to + common, their_size - common))
		return -EFAULT;
	return 0;
}

static long device_ioctl(struct file *file, unsigned int request, unsigned long address)
{
	void __user *theirs = (void __user *)address;
	union argument argument;
	unsigned int command;
	size_t size;
	long ret;

	if (!perfmon_capable())
		return -EPERM;
	if (_IOC_NR(request) >= ARRAY_SIZE(commands))
		return -ENOTTY;
	command = commands[array_index_nospec(_IOC_NR(request), ARRAY_SIZE(commands))];
	if ((request ^ command) & ~IOCSIZE_MASK)
		return -ENOTTY;

	size = _IOC_SIZE(command);
	memset(&argument, 0, size);
	if (_IOC_DIR(command) & _IOC_WRITE) {
		ret = copy_struct_from_user(&argument, size, theirs, _IOC_SIZE(request));
		if (ret)
			return ret;
	}

	ret = run_command(file, command, &argument);
	if (ret < 0)
		pr_debug("ioctl %u failed: %ld\n", _IOC_NR(command), ret);
	if (ret >= 0 && _IOC_DIR(command) & _IOC_READ)
		return copy_out(theirs, _IOC_SIZE(request), &argument, size) ?: ret;
	return ret;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ustack_session *session = permitted_session(file);

	if (!perfmon_capable())
		return -EPERM;
	if (IS_ERR(session))
		return PTR_ERR(session);
	return ustack_ring_mmap(&session->ring, vma);
}

static __poll_t device_poll(struct file *file, poll_table *wait)
{
	struct ustack_session *session = session_of(file);

	return session ? ustack_ring_poll(&session->ring, file, wait) : EPOLLERR;
}

static int device_open(struct inode *inode, struct file *file)
{
	if (!perfmon_capable())
		return -EPERM;
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		ustack_session_destroy(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_operations,
	.mode = 0666,	/* CAP_PERFMON decides, whoever holds it */
};

int ustack_device_init(const struct ustack_tracer_ops *tracer, u64 what_is_lacking)
{
	syscall_tracer = tracer;
	lacks = what_is_lacking;
	return misc_register(&device);
}

void ustack_device_exit(void)
{
	misc_deregister(&device);
}
