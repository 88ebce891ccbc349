// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holding each newly announced file until the reader has taken what it needs.
 *
 * By the time the reader hears of a file, its process, its path and even its
 * mount namespace may be gone, so the session keeps a reference. That makes the
 * file system busy and keeps a deleted file's space, but so does the mapping
 * itself for as long as the process runs. The process therefore waits at exit
 * and execve until its files are released, and whoever comes after it finds
 * things as if nothing had been held.
 */
#include <linux/binfmts.h>
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/kref.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "compat/compat.h"
#include "session/files.h"
#include "tracepoints.h"
#include "walk/object.h"
#include "walk/walker.h"

struct held_file {
	struct list_head link;
	struct file *file;	/* NULL while it is being closed */
	u32 object;
	const struct signal_struct *process;	/* that mapped it; an identity only */
	kuid_t user;				/* of that process */
	struct ustack_stamps stamps;
	unsigned long deadline;
};

struct ustack_files {
	struct kref users;		/* the session, and each waiting task */
	const struct signal_struct *reader;	/* an identity only */
	unsigned long hold_time;
	struct delayed_work expiry;
	wait_queue_head_t closed;
	atomic64_t dropped;
	/* The reader has let a deadline pass. Nothing is held until it responds again. */
	bool stalled;
	/* By the low bits of their ids, the objects whose file the reader has missed. */
	DECLARE_BITMAP(missed, USTACK_ANNOUNCED_IMAGES);

	spinlock_t lock;		/* for the rest */
	struct list_head held;		/* oldest first */
	unsigned int count;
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
	set_bit(object % USTACK_ANNOUNCED_IMAGES, files->missed);
	atomic64_inc(&files->dropped);
}

/* Entries stay listed until their file is really closed, since tasks wait for that. */
static void close_held(struct ustack_files *files, struct held_file *held, struct file *file)
{
	__fput_sync(file);
	scoped_guard(spinlock, &files->lock) {
		list_del(&held->link);
		WRITE_ONCE(files->count, files->count - 1);
	}
	kfree(held);
	wake_up_all(&files->closed);
}

/* False if no file was left. */
static bool drop_oldest(struct ustack_files *files)
{
	struct file *file = NULL;
	struct held_file *held;

	scoped_guard(spinlock, &files->lock) {
		list_for_each_entry(held, &files->held, link) {
			swap(file, held->file);
			if (file)
				break;
		}
	}
	if (!file)
		return false;
	note_missed(files, held->object);
	close_held(files, held, file);
	return true;
}

/* A reader that has missed one deadline would keep every other process waiting too. */
static void give_up_on_reader(struct ustack_files *files)
{
	WRITE_ONCE(files->stalled, true);
	while (drop_oldest(files))
		cond_resched();
}

static void expire(struct work_struct *work)
{
	struct ustack_files *files = container_of(work, struct ustack_files, expiry.work);
	const struct held_file *oldest;
	long left;

	scoped_guard(spinlock, &files->lock) {
		oldest = list_first_entry_or_null(&files->held, struct held_file, link);
		if (!oldest)
			return;
		left = oldest->deadline - jiffies;
	}
	if (left <= 0)
		give_up_on_reader(files);
	schedule_delayed_work(&files->expiry, left > 0 ? left : HZ);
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

	if (!wait_event_killable_timeout(files->closed, !holds_for_current(files),
					 ustack_wait_limit()))
		give_up_on_reader(files);
	kfree(wait);
	kref_put(&files->users, free_files);
	/* Unloading waits for this function to return: see ustack_slots_exit(). */
	module_put(THIS_MODULE);
}

/* For @current, which has lost its mappings or is about to. Does not sleep. */
static void wait_in_task_work(struct ustack_files *files)
{
	struct exit_wait *wait;

	if (current->signal == files->reader || !holds_for_current(files))
		return;
	wait = kmalloc(sizeof(*wait), GFP_NOWAIT | __GFP_NOWARN);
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
	{}
};

static bool has_room(const struct ustack_files *files)
{
	return !READ_ONCE(files->stalled) && READ_ONCE(files->count) < USTACK_MAX_HELD_FILES;
}

/* Whether @object should be held and announced once more. @files may be NULL. */
bool ustack_files_want_again(const struct ustack_files *files, u32 object)
{
	return files && test_bit(object % USTACK_ANNOUNCED_IMAGES, files->missed) && has_room(files);
}

/* Needs files->lock. */
static struct held_file *find_held(struct ustack_files *files, u32 object)
{
	struct held_file *held;

	list_for_each_entry(held, &files->held, link) {
		if (held->object == object && held->file)
			return held;
	}
	return NULL;
}

static int add_held(struct ustack_files *files, struct held_file *held)
{
	guard(spinlock)(&files->lock);
	if (find_held(files, held->object))
		return -EEXIST;
	if (!has_room(files))
		return -EAGAIN;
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
	struct file *file __free(fput) = ustack_frame_file(trace, frame);
	int err;

	if (!held || !file)
		return -EAGAIN;
	held->file = file;
	held->object = frame->object;
	held->process = task->signal;
	held->user = task_euid(task);
	ustack_stamps_take(&held->stamps, file_inode(file));
	err = add_held(files, held);
	if (!err) {
		held = NULL;
		file = NULL;
	}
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
	if (!err && task == current && !ustack_walked_own_mappings(trace))
		wait_in_task_work(files);
	return !err;
}

/* Not the change time, which deleting the file moves too. */
static bool is_rewritten(const struct ustack_stamps *stamps, const struct file *file)
{
	struct timespec64 mtime = inode_get_mtime(file_inode(file));

	return stamps->size != i_size_read(file_inode(file)) ||
	       !timespec64_equal(&stamps->mtime, &mtime);
}

/* The folders above the file are not checked, so the caller must not need them to be. */
static struct file *reopen(const struct held_file *held)
{
	const struct path *path = file_user_path(held->file);
	int err;

	if (!uid_eq(held->user, current_fsuid()) && !capable(CAP_DAC_READ_SEARCH))
		return ERR_PTR(-EACCES);
	err = inode_permission(mnt_idmap(path->mnt), d_inode(path->dentry), MAY_READ | MAY_OPEN);
	if (err)
		return ERR_PTR(err);
	if (is_rewritten(&held->stamps, held->file))
		return ERR_PTR(-ESTALE);
	return dentry_open(path, O_RDONLY | O_LARGEFILE | O_NOATIME | O_NONBLOCK, current_cred());
}

/* Returns a descriptor. */
int ustack_files_open(struct ustack_files *files, u32 object)
{
	struct held_file *held, copy;
	struct file *opened;
	int fd;

	scoped_guard(spinlock, &files->lock) {
		held = find_held(files, object);
		if (!held)
			return -ENOENT;
		copy = *held;
		get_file(copy.file);
	}
	opened = reopen(&copy);
	fput(copy.file);
	if (IS_ERR(opened))
		return PTR_ERR(opened);
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(opened);
	else
		fd_install(fd, opened);
	return fd;
}

int ustack_files_release(struct ustack_files *files, u32 object)
{
	struct file *file = NULL;
	struct held_file *held;
	bool stale;

	scoped_guard(spinlock, &files->lock) {
		held = find_held(files, object);
		if (!held)
			return -ENOENT;
		swap(file, held->file);
	}
	stale = is_rewritten(&held->stamps, file);
	close_held(files, held, file);
	return stale ? -ESTALE : 0;
}

void ustack_files_reader_responds(struct ustack_files *files)
{
	WRITE_ONCE(files->stalled, false);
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
	files->reader = current->signal;
	files->hold_time = msecs_to_jiffies(hold_ms);
	INIT_DELAYED_WORK(&files->expiry, expire);
	init_waitqueue_head(&files->closed);
	spin_lock_init(&files->lock);
	INIT_LIST_HEAD(&files->held);
	err = ustack_tracepoints_attach(probes, files);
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
	give_up_on_reader(files);
	ustack_tracepoints_detach(probes, files);
	kref_put(&files->users, free_files);
}
