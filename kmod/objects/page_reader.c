// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a mapped file, with a bound on the wait.
 *
 * Tables come from the file and never from a process's own view of it, which
 * that process could rewrite to mislead the walks of others. Cached pages are
 * read in place. Any other read goes to a worker, since a file system may
 * stall even a killed reader, and the traced task must not be that reader.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/workqueue.h>

#include "base/counters.h"
#include "compat/compat.h"
#include "objects/page_reader.h"

/* So that one user's stalled files can take neither every worker nor every walker. */
#define MAX_READS		512
#define MAX_READS_PER_USER	128
#define MAX_WAITERS_PER_USER	32

struct cold_read {
	struct work_struct work;
	struct list_head link;	/* in cold_reads, until the read returns */
	struct completion done;
	struct file *file;
	struct folio *buffer;
	loff_t offset;
	ssize_t result;
	unsigned long queued_at;
	bool abandoned;		/* under cold_reads_lock; the worker frees it */
	bool pins_module;
};

static struct workqueue_struct *workers;
static DEFINE_SPINLOCK(cold_reads_lock);
static LIST_HEAD(cold_reads);

bool ustack_file_is_readable(const struct file *file)
{
	/* kernel_read() warns about a file that has .read. */
	return S_ISREG(file_inode(file)->i_mode) && file->f_mode & FMODE_READ &&
	       file->f_op->read_iter && !file->f_op->read;
}

static void free_read(struct cold_read *read)
{
	if (read->buffer)
		folio_put(read->buffer);
	fput(read->file);
	kfree(read);
}

static void run_read(struct work_struct *work)
{
	struct cold_read *read = container_of(work, struct cold_read, work);
	/* Whoever opened the file may read it; the worker itself may not. */
	const struct cred *own = override_creds(read->file->f_cred);
	bool pins_module;

	read->result = kernel_read(read->file, folio_address(read->buffer), PAGE_SIZE,
				   &read->offset);
	revert_creds(own);

	scoped_guard(spinlock, &cold_reads_lock) {
		list_del_init(&read->link);
		if (!read->abandoned) {
			complete(&read->done);
			return;
		}
	}
	pins_module = read->pins_module;
	free_read(read);
	/* Unloading drains the workqueue, so this function gets to finish. */
	if (pins_module)
		module_put(THIS_MODULE);
}

/* Who opened @file. Subordinate ids count as the user who made their namespace. */
static kuid_t user_of(const struct file *file)
{
	kuid_t user = file->f_cred->uid;

	for (const struct user_namespace *ns = file->f_cred->user_ns; ns->parent; ns = ns->parent)
		user = ns->owner;
	return user;
}

/* Refuses a file on which an earlier read is overdue: it would only time out too. */
static bool admit(struct cold_read *read)
{
	const struct inode *inode = file_inode(read->file);
	unsigned int total = 0, own = 0, own_waiters = 0;
	const struct cold_read *other;

	guard(spinlock)(&cold_reads_lock);
	list_for_each_entry(other, &cold_reads, link) {
		const struct inode *theirs = file_inode(other->file);

		if (theirs == inode && time_is_before_eq_jiffies(other->queued_at +
								 ustack_wait_limit()))
			return false;
		total++;
		if (uid_eq(user_of(other->file), user_of(read->file))) {
			own++;
			own_waiters += !other->abandoned;
		}
	}
	if (total >= MAX_READS || own >= MAX_READS_PER_USER || own_waiters >= MAX_WAITERS_PER_USER)
		return false;
	read->queued_at = jiffies;
	list_add(&read->link, &cold_reads);
	return true;
}

/* True if @read is still under way, and now the worker's to free. */
static bool abandon(struct cold_read *read)
{
	guard(spinlock)(&cold_reads_lock);
	if (list_empty(&read->link))
		return false;
	read->abandoned = true;
	/* Better that rmmod is refused than that it hangs. */
	read->pins_module = try_module_get(THIS_MODULE);
	return true;
}

static struct folio *read_cold(struct ustack_page_reader *reader, loff_t offset)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN;
	long timeout = ustack_wait_budget_left(reader->budget);
	struct cold_read *read = timeout ? kzalloc(sizeof(*read), gfp) : NULL;
	struct folio *folio = NULL;
	unsigned long start = jiffies;
	loff_t expected;

	if (!read)
		return NULL;
	INIT_WORK(&read->work, run_read);
	init_completion(&read->done);
	read->file = get_file(reader->file);
	read->offset = offset;
	read->buffer = folio_alloc(gfp | __GFP_ZERO, 0);
	if (!read->buffer || !admit(read))
		goto free;

	ustack_count(cold_reads);
	queue_work(workers, &read->work);
	wait_for_completion_killable_timeout(&read->done, timeout);
	reader->budget->jiffies_spent += jiffies - start;
	if (abandon(read)) {
		pr_debug("reading %pD at %lld timed out\n", reader->file, offset);
		ustack_count(cold_timeouts);
		return NULL;
	}

	expected = min_t(loff_t, PAGE_SIZE, i_size_read(file_inode(read->file)) - offset);
	if (read->result > 0 && read->result >= expected)
		swap(folio, read->buffer);
free:
	free_read(read);
	return folio;
}

static struct folio *find_cached(struct file *file, pgoff_t index)
{
	struct folio *folio;

	if (file->f_mapping->host->i_sb->s_magic == HUGETLBFS_MAGIC)
		return NULL;
	folio = ustack_cached_folio(file->f_mapping, index);
	if (!folio)
		return NULL;
	if (folio_test_uptodate(folio) && !PageHWPoison(folio_file_page(folio, index)))
		return folio;
	folio_put(folio);
	return NULL;
}

void ustack_page_reader_release(struct ustack_page_reader *reader)
{
	if (reader->folio)
		folio_put(reader->folio);
	reader->folio = NULL;
}

/*
 * The page that holds @offset, or NULL if it cannot be had just now. It lasts
 * until the next call, and a writer may change it at any time. May sleep.
 */
const void *ustack_file_page(struct ustack_page_reader *reader, u64 offset)
{
	pgoff_t index = offset >> PAGE_SHIFT;

	ustack_page_reader_release(reader);
	cond_resched();

	reader->folio = find_cached(reader->file, index);
	if (reader->folio)
		return page_address(folio_file_page(reader->folio, index));
	reader->folio = read_cold(reader, offset & PAGE_MASK);
	return reader->folio ? folio_address(reader->folio) : NULL;
}

int ustack_page_readers_init(void)
{
	workers = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, MAX_READS);
	return workers ? 0 : -ENOMEM;
}

void ustack_page_readers_exit(void)
{
	destroy_workqueue(workers);
}
