/* SPDX-License-Identifier: GPL-2.0-only */
/* One spelling for each interface that differs between supported kernels. */
#ifndef _USTACK_COMPAT_H
#define _USTACK_COMPAT_H

#include <linux/cgroup.h>
#include <linux/file.h>
#include <linux/futex.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/coredump.h>
#include <linux/shmem_fs.h>
#include <linux/tracepoint.h>

#include "compat/backports.h"

static inline void ustack_fput(struct file *file)
{
	if (file)
		fput(file);
}

DEFINE_FREE(ustack_fput, struct file *, ustack_fput(_T))

/* NULL if the page cache has none. */
static inline struct folio *ustack_cached_folio(struct address_space *mapping, pgoff_t index)
{
	struct folio *folio = filemap_get_folio(mapping, index);

	return IS_ERR(folio) ? NULL : folio;
}

/* The caller holds the mmap lock, which this never drops, and has checked VM_READ. */
static inline struct page *ustack_get_remote_page(struct mm_struct *mm, unsigned long address,
						  unsigned int flags)
{
	struct page *page;

#ifdef USTACK_HAVE_GUP_VMAS
	/* Here only this flag reaches a page that NUMA balancing has marked. */
	flags |= FOLL_FORCE;
	return get_user_pages_remote(mm, address, 1, flags, &page, NULL, NULL) == 1 ? page : NULL;
#else
	return get_user_pages_remote(mm, address, 1, flags, &page, NULL) == 1 ? page : NULL;
#endif
}

/*
 * Whether stores through a shared mapping may leave neither a time nor an fsnotify event.
 * tmpfs sets no time, and an older overlayfs turns the events of the file beneath off.
 */
static inline bool ustack_stores_go_unreported(const struct file *file)
{
#ifdef USTACK_HAVE_FILE_USER_PATH
	return false;
#else
	return file->f_mode & FMODE_NONOTIFY && shmem_mapping(file->f_mapping);
#endif
}

static inline bool ustack_has_swapped_pages(struct mm_struct *mm)
{
#ifdef USTACK_HAVE_PERCPU_RSS
	return percpu_counter_sum(&mm->rss_stat[MM_SWAPENTS]);
#else
	return get_mm_counter(mm, MM_SWAPENTS);
#endif
}

/* True from just before exit lets a joiner or a vfork parent reuse the stack. */
static inline bool ustack_exit_released_stack(struct task_struct *task)
{
#if !defined(CONFIG_FUTEX)
	return task->flags & PF_EXITING;
#elif defined(USTACK_HAVE_TASK_FUTEX_DATA)
	return task->futex.state != FUTEX_STATE_OK;
#else
	return task->futex_state != FUTEX_STATE_OK;
#endif
}

/* Changes with @mm's mappings. Odd while they are being changed, or if that cannot be told. */
static inline unsigned int ustack_mm_version(struct mm_struct *mm)
{
#ifdef USTACK_HAVE_MM_SEQCOUNT
	return raw_read_seqcount(&mm->mm_lock_seq);
#else
	return 1;
#endif
}

static inline struct cgroup *ustack_cgroup_get(int fd)
{
#ifdef CONFIG_CGROUPS
	return cgroup_get_from_fd(fd);
#else
	return ERR_PTR(-EOPNOTSUPP);
#endif
}

static inline bool ustack_task_on_cpu(struct task_struct *task)
{
#ifdef CONFIG_SMP
	return smp_load_acquire(&task->on_cpu); /* pairs with finish_task() */
#else
	return task == current;
#endif
}

/* Whether @task's own user may inspect it, which a change of credentials forbids. */
#ifdef USTACK_HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

static inline bool ustack_is_dumpable(struct task_struct *task, struct mm_struct *mm)
{
	guard(rcu)();
	return READ_ONCE(rcu_dereference(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
static inline bool ustack_is_dumpable(struct task_struct *task, struct mm_struct *mm)
{
	return get_dumpable(mm) == SUID_DUMP_USER;
}
#endif

/* The parameters of a probe on sched_process_exit. */
#ifdef USTACK_HAVE_EXIT_GROUP_DEAD
#define USTACK_EXIT_PROBE(data, task)	void *data, struct task_struct *task, bool group_dead
#else
#define USTACK_EXIT_PROBE(data, task)	void *data, struct task_struct *task
#endif

/* Whether probes on sys_enter and sys_exit may take a spinlock_t. */
#if !defined(CONFIG_PREEMPT_RT) || defined(__DECLARE_TRACE_SYSCALL)
#define USTACK_SYSCALL_PROBES_MAY_LOCK	true
#else
#define USTACK_SYSCALL_PROBES_MAY_LOCK	false
#endif

static inline void ustack_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *))
{
#ifdef USTACK_HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	timer->function = function;
#endif
}

/* As a binary sysfs file's read() and write() receive it. The comma drops the const. */
#ifdef USTACK_HAVE_CONST_BIN_ATTRIBUTE
#define ustack_bin_attribute const struct bin_attribute
#else
#define ustack_bin_attribute typeof(((void)0, *(const struct bin_attribute *)NULL))
#endif

#endif /* _USTACK_COMPAT_H */
