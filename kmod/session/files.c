// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holding each newly announced file until the reader has taken what it needs.
 *
 * By the time the reader hears of a file, its process, its path and even its
 * mount namespace may be gone, so the session keeps the path: not the open file,
 * whose locks and write access must end when its owner closes it. That makes the
 * file system busy and keeps a deleted file's space, but so does the mapping for
 * as long as the process runs. The process therefore waits at exit and execve
 * until its files are released, and whoever comes after it finds things as if
 * nothing had been held.
 */
#include <linux/binfmts.h>
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/kref.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/path.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/reserve.h"
#include "compat/compat.h"
#include "compat/task_work.h"
#include "compat/tracepoints.h"
#include "objects/object.h"
#include "session/files.h"
#include "walk/walker.h"

/* So that one user's processes leave room for the others'. */
#define MAX_PER_USER	(USTACK_MAX_HELD_FILES / 2)

struct held_file {
	struct list_head link;
	struct path path;
	bool closing;		/* stays listed until its path is put, since tasks wait for that */
	u32 object;
	const struct signal_struct *process;	/* that mapped it; only compared */
	kuid_t user;				/* of that process */
	bool dumpable;				/* likewise */
	struct ustack_stamps stamps;
	unsigned long deadline;
};

struct ustack_files {
	struct kref users;		/* the session, and each waiting task */
	const struct signal_struct *reader;	/* only compared, so no reference */
	unsigned long hold_time;
	struct delayed_work expiry;
	wait_queue_head_t closed;
	atomic64_t dropped;
	/* By the low bits of their ids, the objects whose file the reader has missed. */
	DECLARE_BITMAP(missed, USTACK_ANNOUNCED_IMAGES);

	spinlock_t lock;		/* for the rest */
	struct list_head held;		/* oldest first */
	unsigned int count;
	unsigned long responded;	/* when the reader last made a request, in jiffies */
	/* The reader missed a deadline. Nothing is held or waited for until its next request. */
	bool stalled;
};

struct exit_wait {
	struct callback_head work;
	struct ustack_files *files;
};

static void free_files(struct kref *users)
{
	kfree(container_of(users, struct ustack_files, users));
}

static void note_missed(struct ustack_files *files, u32 object)
{
	pr_debug("the reader has missed the file of object %u\n", object);
	set_bit(object % USTACK_ANNOUNCED_IMAGES, files->missed);
	atomic64_inc(&files->dropped);
}

/* For an entry that the caller has marked as closing. Dropping an inode may take long. */
static void close_held(struct ustack_files *files, struct held_file *held)
{
	path_put(&held->path);
	scoped_guard(spinlock, &files->lock) {
		list_del(&held->link);
		WRITE_ONCE(files->count, files->count - 1);
	}
	kfree(held);
	wake_up_all(&files->closed);
}

/*
 * Drops the oldest file of @process, or of any if that is NULL, whose deadline is
 * not after @due. A reader silent since @since is stalled. False if there was none.
 */
static bool drop_one(struct ustack_files *files, const struct signal_struct *process,
		     unsigned long due, unsigned long since)
{
	struct held_file *held, *found = NULL;

	scoped_guard(spinlock, &files->lock) {
		list_for_each_entry(held, &files->held, link) {
			if (held->closing || (process && held->process != process) ||
			    time_after(held->deadline, due))
				continue;
			found = held;
			found->closing = true;
			/* The reader's next request clears this again. */
			if (time_before(files->responded, since))
				WRITE_ONCE(files->stalled, true);
			break;
		}
	}
	if (!found)
		return false;
	note_missed(files, found->object);
	close_held(files, found);
	cond_resched();
	return true;
}

static void drop_all(struct ustack_files *files, const struct signal_struct *process,
		     unsigned long since)
{
	while (drop_one(files, process, jiffies + files->hold_time, since))
		;
}

static void expire(struct work_struct *work)
{
	struct ustack_files *files = container_of(work, struct ustack_files, expiry.work);

	while (drop_one(files, NULL, jiffies, jiffies - files->hold_time))
		;
	if (READ_ONCE(files->count))
		schedule_delayed_work(&files->expiry, files->hold_time / 8 + 1);
}

static bool holds_for_current(struct ustack_files *files)
{
	const struct held_file *held;

	if (!READ_ONCE(files->count))
		return false;
	guard(spinlock)(&files->lock);
	list_for_each_entry(held, &files->held, link) {
		if (held->process == current->signal)
			return true;
	}
	return false;
}

static void wait_for_reader(struct callback_head *work)
{
	struct exit_wait *wait = container_of(work, struct exit_wait, work);
	struct ustack_files *files = wait->files;
	unsigned long start = jiffies;

	wait_event_killable_timeout(files->closed,
				    !holds_for_current(files) || READ_ONCE(files->stalled),
				    ustack_wait_limit());
	drop_all(files, current->signal, start);
	kfree(wait);
	kref_put(&files->users, free_files);
	/* Unloading waits for this function to return: see ustack_slots_exit(). */
	module_put(THIS_MODULE);
}

/* For @current, which has lost its mappings or is about to. Does not sleep. */
static void wait_in_task_work(struct ustack_files *files)
{
	struct exit_wait *wait;

	if (current->signal == files->reader || !READ_ONCE(files->count))
		return;
	/* wait_for_reader() tests this again. */
	if (ustack_may_take_spinlock() && !holds_for_current(files))
		return;
	wait = ustack_probe_alloc(struct exit_wait);
	if (!wait)
		return;
	init_task_work(&wait->work, wait_for_reader);
	wait->files = files;
	kref_get(&files->users);
	__module_get(THIS_MODULE);
	ustack_task_work_add(current, &wait->work);
}

static void on_exit(USTACK_EXIT_PROBE(data, task))
{
	if (!atomic_read(&task->signal->live))
		wait_in_task_work(data);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	wait_in_task_work(data);
}

static const struct ustack_probe probes[] = {
	{ "sched_process_exit", on_exit },
	{ "sched_process_exec", on_exec },
};

static bool has_room(const struct ustack_files *files)
{
	return !READ_ONCE(files->stalled) && READ_ONCE(files->count) < USTACK_MAX_HELD_FILES;
}

/* Whether @object should be held and announced once more. */
bool ustack_files_want_again(const struct ustack_files *files, u32 object)
{
	return test_bit(object % USTACK_ANNOUNCED_IMAGES, files->missed) && has_room(files);
}

/* Needs files->lock. */
static struct held_file *find_held(struct ustack_files *files, u32 object)
{
	struct held_file *held;

	list_for_each_entry(held, &files->held, link) {
		if (held->object == object && !held->closing)
			return held;
	}
	return NULL;
}

static int add_held(struct ustack_files *files, struct held_file *held)
{
	const struct held_file *other;
	unsigned int own = 0;

	guard(spinlock)(&files->lock);
	if (find_held(files, held->object))
		return -EEXIST;
	list_for_each_entry(other, &files->held, link)
		own += uid_eq(other->user, held->user);
	if (!has_room(files) || own >= MAX_PER_USER)
		return -EAGAIN;
	path_get(&held->path);
	held->deadline = jiffies + files->hold_time;
	list_add_tail(&held->link, &files->held);
	WRITE_ONCE(files->count, files->count + 1);
	schedule_delayed_work(&files->expiry, files->hold_time);
	return 0;
}

static int hold(struct ustack_files *files, struct task_struct *task,
		const struct ustack_stacktrace *trace, const struct ustack_frame *frame)
{
	struct held_file *held __free(kfree) = kmalloc(sizeof(*held), USTACK_GFP);
	struct file *file __free(ustack_fput) = ustack_frame_file(trace, frame);
	int err;

	if (!held || !file)
		return -EAGAIN;
	held->path = *file_user_path(file);
	held->closing = false;
	held->object = frame->object;
	held->process = task->signal;
	held->user = task_cred_xxx(task, euid);
	held->dumpable = ustack_is_dumpable(task, ustack_walked_mm(trace));
	ustack_stamps_take(&held->stamps, file);
	err = add_held(files, held);
	if (!err)
		held = NULL;
	return err;
}

/*
 * While @trace, a stack of @task, is being delivered: holds the file of @frame if
 * it is an ELF file. True if the reader is now to be told so. May sleep.
 */
bool ustack_files_hold(struct ustack_files *files, struct task_struct *task,
		       const struct ustack_stacktrace *trace, const struct ustack_frame *frame)
{
	const struct ustack_image *image = ustack_frame_image(trace, frame);
	int err;

	clear_bit(image->id % USTACK_ANNOUNCED_IMAGES, files->missed);
	if (image->kind != USTACK_OBJECT_FILE || !image->nr_segments)
		return false;
	err = hold(files, task, trace, frame);
	if (err == -EAGAIN)
		note_missed(files, image->id);
	/* A request made in exit or execve is answered after the probes have run. */
	if (!err && task == current && ustack_walked_mm(trace) != current->mm)
		wait_in_task_work(files);
	return !err;
}

/* Goes by size and mtime, since ctime also changes when the file is unlinked. */
static bool is_rewritten(const struct held_file *held)
{
	const struct inode *inode = d_real_inode(held->path.dentry);
	struct timespec64 mtime = inode_get_mtime(inode);

	return held->stamps.size != i_size_read(inode) ||
	       !timespec64_equal(&held->stamps.mtime, &mtime);
}

/*
 * Search permission on the file's folders is not checked. So the caller must have
 * CAP_DAC_READ_SEARCH, or own the dumpable process that mapped the file.
 */
static struct file *reopen(const struct held_file *held)
{
	const struct path *path = &held->path;
	int err;

	if (!(held->dumpable && uid_eq(held->user, current_fsuid())) && !capable(CAP_DAC_READ_SEARCH))
		return ERR_PTR(-EACCES);
	err = inode_permission(mnt_idmap(path->mnt), d_inode(path->dentry), MAY_READ | MAY_OPEN);
	if (err)
		return ERR_PTR(err);
	if (is_rewritten(held))
		return ERR_PTR(-ESTALE);
	return dentry_open(path, O_RDONLY | O_LARGEFILE | O_NOATIME | O_NONBLOCK, current_cred());
}

/* As find_held(), and notes that the reader is responding. */
static struct held_file *find_for_reader(struct ustack_files *files, u32 object)
{
	files->responded = jiffies;
	WRITE_ONCE(files->stalled, false);
	return find_held(files, object);
}

/* Returns a descriptor. */
int ustack_files_open(struct ustack_files *files, u32 object)
{
	struct held_file *held, copy;
	struct file *opened;
	int fd;

	scoped_guard(spinlock, &files->lock) {
		held = find_for_reader(files, object);
		if (!held)
			return -ENOENT;
		copy = *held;
		path_get(&copy.path);
	}
	opened = reopen(&copy);
	path_put(&copy.path);
	if (IS_ERR(opened))
		return PTR_ERR(opened);
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(opened);
	else
		fd_install(fd, opened);
	return fd;
}

/* @by_reader is false for a file of which the reader could not be told after all. */
int ustack_files_release(struct ustack_files *files, u32 object, bool by_reader)
{
	struct held_file *held;
	bool stale;

	scoped_guard(spinlock, &files->lock) {
		held = by_reader ? find_for_reader(files, object) : find_held(files, object);
		if (!held)
			return -ENOENT;
		held->closing = true;
	}
	if (!by_reader)
		note_missed(files, object);
	stale = is_rewritten(held);
	close_held(files, held);
	return stale ? -ESTALE : 0;
}

u64 ustack_files_dropped(const struct ustack_files *files)
{
	return atomic64_read(&files->dropped);
}

struct ustack_files *ustack_files_create(u32 hold_ms)
{
	struct ustack_files *files = kzalloc(sizeof(*files), GFP_KERNEL_ACCOUNT);
	int err;

	if (!files)
		return ERR_PTR(-ENOMEM);
	kref_init(&files->users);
	files->responded = jiffies - 1;
	files->reader = current->signal;
	files->hold_time = msecs_to_jiffies(hold_ms);
	INIT_DELAYED_WORK(&files->expiry, expire);
	init_waitqueue_head(&files->closed);
	spin_lock_init(&files->lock);
	INIT_LIST_HEAD(&files->held);
	err = ustack_tracepoints_attach(probes, ARRAY_SIZE(probes), files);
	if (!err)
		return files;
	kfree(files);
	return ERR_PTR(err);
}

/* No stack is being delivered any more. @files may be NULL. */
void ustack_files_destroy(struct ustack_files *files)
{
	if (!files)
		return;
	cancel_delayed_work_sync(&files->expiry);
	drop_all(files, NULL, jiffies);
	ustack_tracepoints_detach(probes, ARRAY_SIZE(probes), files);
	kref_put(&files->users, free_files);
}
