// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a traced task's memory without the task noticing.
 *
 * copy_from_user() would grow the stack, wake a userfaultfd handler or touch a
 * device, wherever a wild pointer leads. Taking a reference on the page does
 * none of that, and the page can then be read in place. Nor does a read with faults
 * off, which is quicker, once the mapping is known to be anonymous memory.
 */
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "compat/compat.h"
#include "mm/memory.h"

/* x86-64 leaves may keep saved registers this far below the stack pointer. */
#define RED_ZONE	128

/* Copies the resident pages from @sp upwards, for @current. Any context. */
void ustack_stack_copy_take(struct ustack_stack_copy *copy, u64 sp)
{
	copy->start = (sp - RED_ZONE) & PAGE_MASK;
	copy->present = 0;

	/* Nothing here faults, but some kernels' access_ok() wants this in an interrupt. */
	pagefault_disable();
	for (unsigned long i = 0; i < USTACK_COPY_PAGES; i++) {
		struct page *page;

		if (!get_user_page_fast_only(copy->start + i * PAGE_SIZE, 0, &page))
			continue;
		memcpy(copy->pages + i * PAGE_SIZE, page_address(page), PAGE_SIZE);
		put_page(page);
		copy->present |= BIT(i);
	}
	pagefault_enable();
}

static const void *copied_page(const struct ustack_stack_copy *copy, u64 address)
{
	u64 index = (address - copy->start) >> PAGE_SHIFT;

	if (index >= USTACK_COPY_PAGES || !(copy->present & BIT(index)))
		return NULL;
	return copy->pages + index * PAGE_SIZE;
}

static bool may_read(const struct ustack_memory *memory, const struct vm_area_struct *vma)
{
	return vma && vma->vm_flags & VM_READ && !(vma->vm_flags & (VM_IO | VM_PFNMAP)) &&
	       !(memory->copy && vma->vm_flags & VM_WRITE);
}

/* So that a wild pointer does not make a task wait for the mmap lock. */
static bool may_read_own(struct ustack_memory *memory, u64 address)
{
	struct ustack_locked_vma locked;
	bool readable;

	if (!ustack_lock_vma(&locked, memory->mm, untagged_addr(address), memory->budget))
		return false;
	readable = may_read(memory, locked.vma);
	ustack_unlock_vma(&locked);
	return readable;
}

static struct page *get_page_under_lock(struct ustack_memory *memory, u64 address)
{
	struct vm_area_struct *vma;
	struct page *page = NULL;

	if (memory->mm == current->mm && !may_read_own(memory, address))
		return NULL;
	if (!ustack_lock_mappings(memory->mm, memory->budget))
		return NULL;
	address = untagged_addr_remote(memory->mm, address);
	vma = vma_lookup(memory->mm, address);
	if (may_read(memory, vma)) {
		/*
		 * Swap is worth waiting for; a file or a userfaultfd may never answer.
		 * FOLL_DUMP leaves untouched memory untouched.
		 */
		unsigned int flags = vma->vm_file || userfaultfd_armed(vma) ? FOLL_NOFAULT : FOLL_DUMP;

		page = ustack_get_remote_page(memory->mm, address, flags);
	}
	mmap_read_unlock(memory->mm);
	return page;
}

void ustack_memory_release(struct ustack_memory *memory)
{
	if (memory->page)
		put_page(memory->page);
	memory->page = NULL;
}

/*
 * The page that holds @address, or NULL. It lasts until the next call, and
 * other threads may change it at any time. May sleep.
 */
const void *ustack_memory_page(struct ustack_memory *memory, u64 address)
{
	ustack_memory_release(memory);
	address &= PAGE_MASK;

	if (memory->copy) {
		const void *copied = copied_page(memory->copy, address);

		if (copied)
			return copied;
	} else if (memory->mm == current->mm &&
		   get_user_page_fast_only(address, 0, &memory->page)) {
		return page_address(memory->page);
	}
	memory->page = get_page_under_lock(memory, address);
	return memory->page ? page_address(memory->page) : NULL;
}

static noinline void find_stack(struct ustack_memory *memory, struct ustack_plain_memory *stack,
				u64 sp)
{
	struct ustack_locked_vma locked;

	*stack = (struct ustack_plain_memory){};
	if (!ustack_lock_vma(&locked, memory->mm, sp, memory->budget))
		return;
	if (may_read(memory, locked.vma) && vma_is_anonymous(locked.vma))
		*stack = (struct ustack_plain_memory){ locked.vma->vm_start, locked.vma->vm_end,
						       ustack_mm_version(memory->mm) };
	ustack_unlock_vma(&locked);
}

/*
 * Makes @stack the mapping that holds @sp, if that is anonymous memory of @current's.
 * With faults off, a read of that touches nothing but pages which are there.
 */
bool ustack_memory_plain_stack(struct ustack_memory *memory, struct ustack_plain_memory *stack,
			       u64 sp)
{
	unsigned int version = ustack_mm_version(memory->mm);

	if (memory->copy || memory->mm != current->mm || version & 1)
		return false;
	if (stack->version != version || sp < stack->start || sp >= stack->end)
		find_stack(memory, stack, sp);
	return stack->end;
}

/* Copies up to @size bytes from @address in @stack, and returns how many there were. */
size_t ustack_copy_plain_memory(const struct ustack_plain_memory *stack, u64 address, void *to,
				size_t size)
{
	if (address < stack->start || address >= stack->end)
		return 0;
	size = min_t(u64, size, stack->end - address);
	pagefault_disable();
	size -= raw_copy_from_user(to, (const void __user *)address, size);
	pagefault_enable();
	return size;
}

static bool is_page_of(struct page *page, const struct inode *inode, u64 offset)
{
	struct folio *folio = page_folio(page);
	struct address_space *mapping;

	guard(rcu)();
	mapping = folio_mapping(folio);
	return mapping && mapping->host == inode &&
	       folio->index + folio_page_idx(folio, page) == offset >> PAGE_SHIFT;
}

/*
 * Reads bytes of @inode from @offset, if the page at @address is that very page
 * of its cache and holds them all. Quicker than the file, and never waits.
 */
bool ustack_memory_read_shared(struct ustack_memory *memory, u64 address, const struct inode *inode,
			       u64 offset, void *to, size_t size)
{
	struct page *page;
	bool shared;

	if (memory->mm != current->mm || offset_in_page(address) + size > PAGE_SIZE ||
	    !get_user_page_fast_only(address & PAGE_MASK, 0, &page))
		return false;
	shared = inode && is_page_of(page, inode, offset);
	if (shared)
		memcpy(to, page_address(page) + offset_in_page(address), size);
	put_page(page);
	return shared;
}

/* Reads all @size bytes or fails. Leaves the page last handed out alone. */
bool ustack_memory_read(struct ustack_memory *memory, u64 address, void *to, size_t size)
{
	struct ustack_memory own = *memory;

	own.page = NULL;
	while (size) {
		const void *page = ustack_memory_page(&own, address);
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(address));

		if (!page)
			break;
		memcpy(to, page + offset_in_page(address), part);
		to += part;
		address += part;
		size -= part;
	}
	ustack_memory_release(&own);
	return !size;
}

/* Whether the page at @address is absent, and cannot be in swap. So @current has never written it. */
bool ustack_memory_is_untouched(struct ustack_memory *memory, u64 address)
{
	u8 byte;

	return !memory->copy && memory->mm == current->mm &&
	       !ustack_memory_read(memory, address, &byte, sizeof(byte)) &&
	       !ustack_has_swapped_pages(memory->mm);
}

static noinline bool add_plain_mapping(struct ustack_memory *memory, struct ustack_plain_cache *cache,
				       u64 address)
{
	const struct vm_area_struct *vma;
	struct ustack_locked_vma locked;
	bool is_plain;

	if (cache->count == USTACK_PLAIN_MAPPINGS ||
	    !ustack_lock_vma(&locked, memory->mm, address, memory->budget))
		return false;
	vma = locked.vma;
	is_plain = may_read(memory, vma) && !(vma->vm_flags & (VM_MAYSHARE | VM_MIXEDMAP)) &&
		   (vma->vm_file ? S_ISREG(file_inode(vma->vm_file)->i_mode) : !vma->vm_ops);
	if (is_plain)
		cache->mappings[cache->count++] = (struct ustack_plain_memory){ vma->vm_start, vma->vm_end };
	ustack_unlock_vma(&locked);
	return is_plain;
}

/* Words are quicker than a string instruction. */
static __always_inline bool copy_without_faults(u64 address, void *to, size_t size)
{
	bool copied;

	pagefault_disable();
	if (size == sizeof(u64))
		copied = !get_user(*(u64 *)to, (const u64 __user *)address);
	else if (size == sizeof(u32))
		copied = !get_user(*(u32 *)to, (const u32 __user *)address);
	else
		copied = !copy_from_user_nofault(to, (const void __user *)address, size);
	pagefault_enable();
	return copied;
}

static bool lies_in(const struct ustack_plain_memory *mapping, u64 address, size_t size)
{
	return address >= mapping->start && address < mapping->end && size <= mapping->end - address;
}

/* Makes the mapping that holds all these bytes the first in @cache. */
static noinline bool find_plain_mapping(struct ustack_memory *memory, struct ustack_plain_cache *cache,
					u64 address, size_t size)
{
	struct ustack_plain_memory *mapping = cache->mappings;

	for (;; mapping++) {
		if (mapping == cache->mappings + cache->count && !add_plain_mapping(memory, cache, address))
			return false;
		if (lies_in(mapping, address, 1))
			break;
	}
	swap(*mapping, *cache->mappings);
	return lies_in(cache->mappings, address, size);
}

/* As ustack_memory_read(), but quicker for many small reads here and there. */
bool ustack_memory_read_plainly(struct ustack_memory *memory, struct ustack_plain_cache *cache,
				u64 address, void *to, size_t size)
{
	bool copied = false;

	if (cache->is_allowed && ((cache->count && lies_in(cache->mappings, address, size)) ||
				  find_plain_mapping(memory, cache, address, size)))
		copied = copy_without_faults(address, to, size);
	return copied || ustack_memory_read(memory, address, to, size);
}
