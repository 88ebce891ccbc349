// SPDX-License-Identifier: GPL-2.0-only
/*
 * On a real-time kernel, even kmalloc(GFP_ATOMIC) and kfree() take locks that sleep.
 * With preemption off, objects there come from a reserve and go back to it, and a
 * worker keeps it near its size. Other kernels have no reserve.
 */
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "base/reserve.h"

/* The worker is called at half of this, and at twice as many. */
#define RESERVE_OBJECTS	2048

static DEFINE_RAW_SPINLOCK(reserve_lock);
static LIST_HEAD(reserve);		/* under reserve_lock */
static unsigned int nr_reserved;	/* likewise */
static struct workqueue_struct *workers;

static void *take(void)
{
	struct list_head *object;

	guard(raw_spinlock_irqsave)(&reserve_lock);
	if (list_empty(&reserve))
		return NULL;
	object = reserve.next;
	list_del(object);
	WRITE_ONCE(nr_reserved, nr_reserved - 1);
	return object;
}

static void give(void *object)
{
	guard(raw_spinlock_irqsave)(&reserve_lock);
	list_add(object, &reserve);
	WRITE_ONCE(nr_reserved, nr_reserved + 1);
}

static void resize(unsigned int wanted)
{
	while (READ_ONCE(nr_reserved) > wanted)
		kfree(take());
	while (READ_ONCE(nr_reserved) < wanted) {
		void *object = kmalloc(USTACK_RESERVE_OBJECT_SIZE, GFP_KERNEL);

		if (!object)
			break;
		give(object);
	}
}

static void restore_size(struct work_struct *work)
{
	resize(RESERVE_OBJECTS);
}

static DECLARE_WORK(resize_work, restore_size);

static void check_size(void)
{
	unsigned int count = READ_ONCE(nr_reserved);

	if (count < RESERVE_OBJECTS / 2 || count > RESERVE_OBJECTS * 2)
		queue_work(workers, &resize_work);
}

void *__ustack_probe_alloc(size_t size)
{
	void *object;

	/* Any object may end in the reserve. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		size = USTACK_RESERVE_OBJECT_SIZE;
	if (ustack_may_take_spinlock())
		return kzalloc(size, GFP_ATOMIC | __GFP_NOWARN);

	object = take();
	check_size();
	return object ? memset(object, 0, size) : NULL;
}

/* @object may be NULL. */
void ustack_probe_free(void *object)
{
	if (ustack_may_take_spinlock()) {
		kfree(object);
	} else if (object) {
		give(object);
		check_size();
	}
}

int ustack_reserve_init(void)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return 0;
	/* Unbound, since a real-time task may leave no time on the CPU where it is probed. */
	workers = alloc_workqueue("ustack_reserve", WQ_UNBOUND | WQ_HIGHPRI, 1);
	if (!workers)
		return -ENOMEM;
	resize(RESERVE_OBJECTS);
	return 0;
}

void ustack_reserve_exit(void)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return;
	destroy_workqueue(workers);
	resize(0);
}
