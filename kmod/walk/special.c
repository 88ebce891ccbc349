// SPDX-License-Identifier: GPL-2.0-only
/*
 * The mappings that the kernel itself makes. Only the vDSO has tables.
 *
 * It has no file, and its image is not exported. It is copied once, from
 * the process that loads the module: that one is trusted, whereas any other
 * could have rewritten its own copy through ptrace.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "walk/memory.h"
#include "walk/object.h"
#include "walk/special.h"

struct ustack_object *ustack_vdso;
struct ustack_object *ustack_opaque;

static void *image;
static size_t image_size;

/* As /proc/PID/maps shows it, if the kernel made @vma. The caller has locked it. */
const char *ustack_special_name(struct vm_area_struct *vma)
{
	return !vma->vm_file && vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;
}

static bool is_named_vdso(struct vm_area_struct *vma)
{
	const char *name = ustack_special_name(vma);

	return name && !strcmp(name, "[vdso]");
}

bool ustack_is_vdso(struct vm_area_struct *vma)
{
	return is_named_vdso(vma) && vma->vm_end - vma->vm_start == image_size;
}

struct ustack_window ustack_vdso_window(void)
{
	return (struct ustack_window){ .data = image, .size = image_size };
}

static int copy_image(void)
{
	VMA_ITERATOR(iterator, current->mm, 0);
	struct ustack_patience patience = {};
	struct ustack_memory memory = { .mm = current->mm, .patience = &patience };
	struct vm_area_struct *vma;
	unsigned long start = 0;

	mmap_read_lock(current->mm);
	for_each_vma(iterator, vma) {
		if (is_named_vdso(vma)) {
			start = vma->vm_start;
			image_size = vma->vm_end - start;
		}
	}
	mmap_read_unlock(current->mm);

	image = kvmalloc(image_size, GFP_KERNEL);
	if (!image)
		return -ENOMEM;
	return ustack_memory_read(&memory, start, image, image_size) ? 0 : -EFAULT;
}

static void describe_image(void)
{
	struct ustack_window window = ustack_vdso_window();
	struct ustack_elf *elf = &ustack_vdso->elf;

	/* With no usable image, no mapping matches its size, and all are opaque. */
	if (ustack_elf_parse(elf, &window, image_size) || elf->arch != USTACK_NATIVE_ARCH)
		image_size = 0;
	ustack_vdso->kind = ustack_elf_has_tables(elf) ? USTACK_MAPPING_TABLES :
							 USTACK_MAPPING_NO_TABLES;
}

int ustack_special_init(void)
{
	int err = -ENOMEM;

	ustack_vdso = ustack_object_alloc();
	ustack_opaque = ustack_object_alloc();
	if (ustack_vdso && ustack_opaque)
		err = copy_image();
	if (err) {
		ustack_special_exit();
		return err;
	}
	describe_image();
	ustack_opaque->kind = USTACK_MAPPING_OPAQUE;
	return 0;
}

void ustack_special_exit(void)
{
	if (ustack_opaque)
		ustack_object_free(ustack_opaque);
	if (ustack_vdso)
		ustack_object_free(ustack_vdso);
	kvfree(image);
}
