/* SPDX-License-Identifier: GPL-2.0-only */
/* What the two halves of the ELF parser share. */
#ifndef USTACK_CORE_ELF_PARSER_H
#define USTACK_CORE_ELF_PARSER_H

#include "cursor.h"
#include "elf.h"

struct ustack_elf_parser {
	struct ustack_elf *elf;
	struct ustack_window *file;
	u64 file_size;
	u64 program_headers;
	u32 nr_program_headers;
	/* Damage spoils only the fact that it hides; a failed refill spoils the whole parse. */
	bool unavailable;
};

/* From the dynamic section or, where there is none, from the section headers. */
struct ustack_startup {
	u64 init;
	u64 fini;
	/* ELF addresses, in spite of the field's name. */
	struct ustack_extent init_array;
	struct ustack_extent fini_array;
	u64 relocations;
	u64 nr_relative;
};

static inline struct ustack_cursor ustack_elf_cursor(const struct ustack_elf_parser *parser,
						     u64 offset, u64 size)
{
	return ustack_cursor_at(parser->file, parser->elf->arch, offset,
				ustack_min(ustack_end_of(offset, size), parser->file_size));
}

/* Whether all reads from @in succeeded. */
static inline bool ustack_elf_ok(struct ustack_elf_parser *parser, const struct ustack_cursor *in)
{
	if (in->fault == USTACK_FAULT_UNAVAILABLE)
		parser->unavailable = true;
	return !in->fault;
}

/* The file's bytes from ELF address @address to the end of its PT_LOAD; none if it has none. */
struct ustack_region ustack_elf_locate(struct ustack_elf_parser *parser, u64 address);

void ustack_elf_read_dynamic(struct ustack_elf_parser *parser, const struct ustack_region *dynamic,
			     struct ustack_startup *startup);
void ustack_elf_find_entries(struct ustack_elf_parser *parser, const struct ustack_startup *startup,
			     u64 entry_point);

#endif /* USTACK_CORE_ELF_PARSER_H */
