// SPDX-License-Identifier: GPL-2.0-only
/*
 * A ring with many writers, in any context, and one reader in user space.
 *
 * A writer claims room by advancing the head, and publishes a record by
 * storing its size last. The head is private and nothing is read back from the
 * data, so a reader that scribbles can only spoil its own records.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/backports.h"
#include "session/ring.h"

/* The control page, then the data twice. */
static size_t mapped_pages(const struct ustack_ring *ring)
{
	return 1 + 2 * (ring->size >> PAGE_SHIFT);
}

static void wake_readers(struct irq_work *work)
{
	wake_up_all(&container_of(work, struct ustack_ring, wakeup)->readers);
}

static void free_ring_pages(struct ustack_ring *ring, size_t count)
{
	while (count)
		put_page(ring->pages[--count]);
	kvfree(ring->pages);
}

/* @size is a power of two, and at least a page. */
int ustack_ring_init(struct ustack_ring *ring, u32 size, u32 wakeup_bytes)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	size_t data_pages = size >> PAGE_SHIFT;
	size_t count;

	ring->size = size;
	ring->pages = kvmalloc_array(mapped_pages(ring), sizeof(*ring->pages), gfp);
	if (!ring->pages)
		return -ENOMEM;

	for (count = 0; count <= data_pages; count++) {
		ring->pages[count] = alloc_page(gfp);
		if (!ring->pages[count])
			goto free;
		cond_resched();
	}
	memcpy(ring->pages + count, ring->pages + 1, data_pages * sizeof(*ring->pages));

	ring->control = vmap(ring->pages, mapped_pages(ring), VM_MAP, PAGE_KERNEL);
	if (!ring->control)
		goto free;
	ring->data = (void *)ring->control + PAGE_SIZE;
	ring->wakeup_bytes = wakeup_bytes;
	init_waitqueue_head(&ring->readers);
	init_irq_work(&ring->wakeup, wake_readers);
	return 0;

free:
	free_ring_pages(ring, count);
	return -ENOMEM;
}

void ustack_ring_destroy(struct ustack_ring *ring)
{
	irq_work_sync(&ring->wakeup);
	vunmap(ring->control);
	free_ring_pages(ring, 1 + (ring->size >> PAGE_SHIFT));
}

int ustack_ring_mmap(struct ustack_ring *ring, struct vm_area_struct *vma)
{
	unsigned long count = mapped_pages(ring);

	if (vma->vm_pgoff || vma_pages(vma) != count || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	/* A child may run as anyone, and must not inherit other processes' stacks. */
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP | VM_IO);
	return vm_insert_pages(vma, vma->vm_start, ring->pages, &count);
}

static bool should_wake(struct ustack_ring *ring)
{
	u64 tail = READ_ONCE(ring->control->tail);

	return atomic64_read(&ring->head) - tail >= ring->wakeup_bytes ||
	       tail < READ_ONCE(ring->flushed);
}

__poll_t ustack_ring_poll(struct ustack_ring *ring, struct file *file, poll_table *wait)
{
	poll_wait(file, &ring->readers, wait);
	smp_store_mb(ring->reader_waits, 1); /* pairs with the writers' cmpxchg */
	return should_wake(ring) ? EPOLLIN | EPOLLRDNORM : 0;
}

/*
 * Room for a record of @size bytes, a multiple of 8, or NULL if there is none.
 * The reader stops here until ustack_ring_commit(), so preemption is off until
 * then. Any context.
 */
void *ustack_ring_reserve(struct ustack_ring *ring, size_t size)
{
	u64 head, tail;

	if (size > ring->size)
		return NULL;

	preempt_disable();
	do {
		/* Pairs with the reader's release. Both are reread, as an old tail looks full. */
		tail = smp_load_acquire(&ring->control->tail);
		head = atomic64_read(&ring->head);
		if (head - tail > ring->size - size) {
			preempt_enable();
			return NULL;
		}
	} while (atomic64_cmpxchg(&ring->head, head, head + size) != head);
	return ring->data + (head & (ring->size - 1));
}

void ustack_ring_commit(struct ustack_ring *ring, struct ustack_record *record, u16 type,
			size_t fixed_size, size_t size)
{
	record->type = type;
	record->fixed_size = fixed_size;
	/* Pairs with the reader's acquire. */
	smp_store_release(&record->size, size);

	/* The caller may hold scheduler locks, so it cannot wake anyone itself. */
	if (READ_ONCE(ring->reader_waits) && should_wake(ring) && xchg(&ring->reader_waits, 0))
		irq_work_queue(&ring->wakeup);
	preempt_enable();
}

/* Wakes the reader for what has been written so far, however little. Process context. */
void ustack_ring_flush(struct ustack_ring *ring)
{
	u64 head = atomic64_read(&ring->head);
	u64 flushed = READ_ONCE(ring->flushed);

	while (flushed < head && !try_cmpxchg(&ring->flushed, &flushed, head))
		;
	wake_up_all(&ring->readers);
}
