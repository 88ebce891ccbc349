// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the current task's memory without a page fault.
 *
 * Some kernels let a system call's probes fault, but a fault shows: in
 * mincore(), in rusage, to a userfaultfd handler, as a grown stack. So nothing
 * here maps a page or sleeps. What cannot be had this way is read again after
 * the system call has faulted it in for itself.
 */
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "compat/compat.h"
#include "consumers/syscalls/peek.h"

/*
 * The page that a read fault would map, if it is in the page cache. A mapping
 * that uses the generic fault-around shows its cache as it is; a device, DAX or
 * secret memory does not. Without an anon_vma, no page has a private copy.
 */
static struct page *get_cached_page(struct vm_area_struct *vma, unsigned long address)
{
	pgoff_t index = linear_page_index(vma, address);
	struct address_space *mapping;
	struct folio *folio;
	struct page *page;

	if (!vma->vm_file || vma->vm_ops->map_pages != filemap_map_pages || vma->anon_vma ||
	    userfaultfd_armed(vma))
		return NULL;

	mapping = vma->vm_file->f_mapping;
	folio = ustack_cached_folio(mapping, index);
	if (!folio)
		return NULL;
	page = folio_file_page(folio, index);
	if (folio_test_uptodate(folio) && !PageHWPoison(page) &&
	    index < DIV_ROUND_UP(i_size_read(mapping->host), PAGE_SIZE))
		return page;
	folio_put(folio);
	return NULL;
}

static bool copy_from_page(struct ustack_peek *peek, unsigned long address, void *to, size_t size)
{
	if (peek->page)
		memcpy(to, page_address(peek->page) + offset_in_page(address), size);
	return peek->page;
}

static bool peek_by_mapping(struct ustack_peek *peek, unsigned long address, void *to, size_t size)
{
	struct vm_area_struct *vma = vma_lookup(current->mm, address);

	if (!vma || !(vma->vm_flags & VM_READ) || vma->vm_flags & (VM_IO | VM_PFNMAP))
		return false;
	/* It may be the shared zero page, on which no reference can be taken. */
	if (vma_is_anonymous(vma))
		return !copy_from_user_nofault(to, (const void __user *)address, size);
	peek->page = get_cached_page(vma, address);
	return copy_from_page(peek, address, to, size);
}

/* Reads all @size bytes, which lie in one page, or fails. Task context; never sleeps. */
bool ustack_peek(struct ustack_peek *peek, unsigned long address, void *to, size_t size)
{
	bool copied;

	address = untagged_addr(address);
	if (!peek->page || peek->address != (address & PAGE_MASK)) {
		ustack_peek_end(peek);
		peek->address = address & PAGE_MASK;
		if (!get_user_page_fast_only(peek->address, 0, &peek->page))
			peek->page = NULL;
	}
	if (copy_from_page(peek, address, to, size))
		return true;

	if (!mmap_read_trylock(current->mm))
		return false;
	copied = peek_by_mapping(peek, address, to, size);
	mmap_read_unlock(current->mm);
	return copied;
}

void ustack_peek_end(struct ustack_peek *peek)
{
	if (peek->page)
		put_page(peek->page);
	peek->page = NULL;
}
