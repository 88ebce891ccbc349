/* SPDX-License-Identifier: GPL-2.0-only */
/* What unwinding needs to know of an ELF file or a vDSO image. */
#ifndef USTACK_CORE_ELF_H
#define USTACK_CORE_ELF_H

#include "arch.h"

#define USTACK_ELF_BUILD_ID	32	/* longer ones are cut */
#define USTACK_ELF_SEGMENTS	8	/* linkers make one or two that hold code */
#define USTACK_ELF_ENTRIES	32

/* Bytes of the file, and the ELF address at which they are loaded. */
struct ustack_region {
	u64 offset;
	u64 address;
	u64 size;
};

/* A plain value: it points at no file data. Every region lies within the file. */
struct ustack_elf {
	const struct ustack_arch *arch;
	/* The executable PT_LOADs. */
	struct ustack_region segments[USTACK_ELF_SEGMENTS];
	/* Size 0 where absent. Sizes are upper bounds. */
	struct ustack_region sframe;
	struct ustack_region eh_frame;
	/* .eh_frame_hdr, if it has a search table that we can use. */
	struct ustack_region eh_frame_hdr;
	/* The code at the entry point, up to where it leaves for good. */
	struct ustack_extent entry_stub;
	/* File offsets at which the ABI's entry rule holds, even without CFI. */
	u32 entries[USTACK_ELF_ENTRIES];
	u8 build_id[USTACK_ELF_BUILD_ID];
	u8 build_id_size;
	bool build_id_unavailable;	/* the sections that may hold one could not be read */
	u8 nr_segments;
	u8 nr_entries;
	/* Set if the file points at a table that cannot be there. */
	u8 sframe_fault;
	u8 eh_frame_fault;
};

/*
 * Fills @elf from the @size bytes behind @file. USTACK_FAULT_UNAVAILABLE is
 * worth another try; any other fault is the file's. Damaged tables are no fault
 * here: lookups report them. Compare elf->arch with the task's yourself.
 */
enum ustack_fault ustack_elf_parse(struct ustack_elf *elf, struct ustack_window *file, u64 size);

/* Frame pointers may serve only where this is false. */
static inline bool ustack_elf_has_tables(const struct ustack_elf *elf)
{
	return elf->sframe.size || elf->eh_frame.size || elf->sframe_fault || elf->eh_frame_fault;
}

/* Whether .eh_frame lookups need an index, as in static executables. */
static inline bool ustack_elf_needs_index(const struct ustack_elf *elf)
{
	return elf->eh_frame.size && !elf->eh_frame_hdr.size;
}

/* The simplest choice that gives the same rules in this file: key flat tables by it. */
enum ustack_tables ustack_elf_tables(const struct ustack_elf *elf, enum ustack_tables tables);

#endif /* USTACK_CORE_ELF_H */
