// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the code, the build ID and the tables of a 64-bit ELF file. Program
 * headers serve wherever they can: the section headers lie at the end of the
 * file, which nothing else reads, and may be gone.
 */
#include "cfi.h"
#include "elf_parser.h"

/* Linked files have about 15 program headers, 40 sections and 3 notes. */
#define MAX_PROGRAM_HEADERS	256
#define MAX_SECTIONS		1024
#define MAX_NOTES		32

#define IDENT_SIZE		16
#define IDENT_CLASS		4
#define IDENT_ORDER		5
#define CLASS_64		2
#define ORDER_BIG		2
#define HEADER_SIZE		64
#define PROGRAM_HEADER_SIZE	56
#define SECTION_HEADER_SIZE	64

#define SEGMENT_LOAD		1
#define SEGMENT_DYNAMIC		2
#define SEGMENT_NOTE		4
#define SEGMENT_EH_FRAME	0x6474e550
#define SEGMENT_SFRAME		0x6474e554
#define SEGMENT_EXECUTABLE	0x1

#define SECTION_NOTE		7
#define SECTION_NOBITS		8
#define SECTION_INIT_ARRAY	14
#define SECTION_FINI_ARRAY	15
#define SECTION_ALLOCATED	0x2

#define NOTE_BUILD_ID		3

/* Version 1 and a PC-relative s32; a u32 count and a table of s32 from the header. */
#define EH_HDR_START		"\x01\x1b"
#define EH_HDR_TABLE		"\x03\x3b"
#define EH_TERMINATOR_SIZE	4

struct header {
	u64 entry_point;
	u64 sections;
	u32 nr_sections;
	u32 names_section;
};

struct segment {
	u32 type;
	u32 flags;
	struct ustack_region region;
	u64 alignment;
	bool truncated;
};

struct section {
	u32 name;
	u32 type;
	u64 flags;
	struct ustack_region region;
	u64 alignment;
};

/* Cuts @region to the file, and says whether that took anything. */
static bool clip(const struct ustack_elf_parser *parser, struct ustack_region *region)
{
	u64 size = region->size;

	region->offset = ustack_min(region->offset, parser->file_size);
	region->size = ustack_min(size, parser->file_size - region->offset);
	region->size = ustack_min(region->size, USTACK_NO_LIMIT - region->address);
	return region->size != size;
}

static enum ustack_fault read_header(struct ustack_elf_parser *parser, struct header *header)
{
	struct ustack_cursor in = {
		.window = parser->file,
		.end = ustack_min(HEADER_SIZE, parser->file_size),
	};
	u32 program_header_size, section_header_size;
	const struct ustack_arch *arch;
	u8 ident[IDENT_SIZE];

	ustack_take_bytes(&in, ident, sizeof(ident));
	if (in.fault == USTACK_FAULT_UNAVAILABLE)
		return in.fault;
	if (memcmp(ident, "\177ELF", 4) != 0)
		return USTACK_FAULT_NOT_ELF;
	in.big_endian = ident[IDENT_ORDER] == ORDER_BIG;
	ustack_skip(&in, 2);
	arch = ustack_arch_find(ustack_take(&in, 2));
	if (in.fault)
		return in.fault;
	if (ident[IDENT_CLASS] != CLASS_64 || !arch || arch->big_endian != in.big_endian)
		return USTACK_FAULT_FOREIGN;
	parser->elf->arch = arch;

	ustack_skip(&in, 4);
	header->entry_point = ustack_take(&in, 8);
	parser->program_headers = ustack_take(&in, 8);
	header->sections = ustack_take(&in, 8);
	ustack_skip(&in, 6);
	program_header_size = ustack_take(&in, 2);
	parser->nr_program_headers = ustack_take(&in, 2);
	section_header_size = ustack_take(&in, 2);
	header->nr_sections = ustack_take(&in, 2);
	header->names_section = ustack_take(&in, 2);
	if (in.fault)
		return in.fault;
	if (section_header_size != SECTION_HEADER_SIZE)
		header->nr_sections = 0;
	if (parser->program_headers > parser->file_size ||
	    parser->nr_program_headers > MAX_PROGRAM_HEADERS ||
	    (parser->nr_program_headers && program_header_size != PROGRAM_HEADER_SIZE))
		return USTACK_FAULT_ELF_HEADERS;
	return USTACK_FAULT_NONE;
}

static bool read_segment(struct ustack_elf_parser *parser, u64 index, struct segment *segment)
{
	struct ustack_cursor in = ustack_elf_cursor(parser,
			parser->program_headers + index * PROGRAM_HEADER_SIZE, PROGRAM_HEADER_SIZE);

	segment->type = ustack_take(&in, 4);
	segment->flags = ustack_take(&in, 4);
	segment->region.offset = ustack_take(&in, 8);
	segment->region.address = ustack_take(&in, 8);
	ustack_skip(&in, 8);
	segment->region.size = ustack_take(&in, 8);
	ustack_skip(&in, 8);
	segment->alignment = ustack_take(&in, 8);
	segment->truncated = clip(parser, &segment->region);
	return ustack_elf_ok(parser, &in);
}

struct ustack_region ustack_elf_locate(struct ustack_elf_parser *parser, u64 address)
{
	struct ustack_region rest = { .address = address };
	struct segment segment;

	for (u32 i = 0; i < parser->nr_program_headers && read_segment(parser, i, &segment); i++) {
		u64 into = address - segment.region.address;

		if (segment.type == SEGMENT_LOAD && into < segment.region.size) {
			rest.offset = segment.region.offset + into;
			rest.size = segment.region.size - into;
			break;
		}
	}
	return rest;
}

static void read_notes(struct ustack_elf_parser *parser, const struct ustack_region *notes,
		       u64 alignment)
{
	struct ustack_cursor in = ustack_elf_cursor(parser, notes->offset, notes->size);
	u64 padding = alignment == 8 ? 7 : 3;
	struct ustack_elf *elf = parser->elf;

	for (u32 i = 0; i < MAX_NOTES && !in.fault && !elf->build_id_size; i++) {
		u64 name_size = ustack_take(&in, 4);
		u64 size = ustack_take(&in, 4);
		u32 type = ustack_take(&in, 4);
		char name[4] = "";

		if (name_size == sizeof(name))
			ustack_take_bytes(&in, name, sizeof(name));
		else
			ustack_skip(&in, name_size);
		ustack_skip(&in, (notes->offset - in.position) & padding);
		if (type == NOTE_BUILD_ID && !memcmp(name, "GNU", sizeof(name))) {
			size = ustack_min(size, USTACK_ELF_BUILD_ID);
			ustack_take_bytes(&in, elf->build_id, size);
			elf->build_id_size = in.fault ? 0 : size;
		} else {
			ustack_skip(&in, (size + padding) & ~padding);
		}
	}
	ustack_elf_ok(parser, &in);
}

/* Returns false if the header does not lead to .eh_frame. */
static bool read_eh_frame_hdr(struct ustack_elf_parser *parser, struct ustack_region hdr)
{
	struct ustack_cursor in = ustack_elf_cursor(parser, hdr.offset, hdr.size);
	struct ustack_elf *elf = parser->elf;
	struct ustack_region eh_frame;
	u8 encodings[4];
	u64 count;

	ustack_take_bytes(&in, encodings, sizeof(encodings));
	eh_frame = ustack_elf_locate(parser, hdr.address + 4 + ustack_take_signed(&in, 4));
	if (!ustack_elf_ok(parser, &in) || memcmp(encodings, EH_HDR_START, 2) != 0 || !eh_frame.size)
		return false;
	/* A linker that meets CFI it cannot parse leaves the table out. */
	if (memcmp(encodings + 2, EH_HDR_TABLE, 2) != 0) {
		elf->eh_frame = eh_frame;
		return true;
	}
	count = ustack_take(&in, 4);
	ustack_skip(&in, count * sizeof(struct ustack_index_entry));
	if (!ustack_elf_ok(parser, &in))
		return false;
	if (count) {
		hdr.size = in.position - hdr.offset;
		elf->eh_frame_hdr = hdr;
		elf->eh_frame = eh_frame;
	}
	return true;
}

static bool read_section(struct ustack_elf_parser *parser, const struct header *header, u64 index,
			 struct section *section)
{
	struct ustack_cursor in = ustack_elf_cursor(parser,
			ustack_end_of(header->sections, index * SECTION_HEADER_SIZE),
			SECTION_HEADER_SIZE);

	section->name = ustack_take(&in, 4);
	section->type = ustack_take(&in, 4);
	section->flags = ustack_take(&in, 8);
	section->region.address = ustack_take(&in, 8);
	section->region.offset = ustack_take(&in, 8);
	section->region.size = ustack_take(&in, 8);
	ustack_skip(&in, 8);
	section->alignment = ustack_take(&in, 8);
	clip(parser, &section->region);
	return ustack_elf_ok(parser, &in);
}

static void read_sections(struct ustack_elf_parser *parser, const struct header *header,
			  struct ustack_startup *startup)
{
	struct section names, section;

	if (header->names_section >= header->nr_sections ||
	    !read_section(parser, header, header->names_section, &names))
		return;
	for (u32 i = 0; i < ustack_min(header->nr_sections, MAX_SECTIONS) &&
			read_section(parser, header, i, &section); i++) {
		struct ustack_extent array = { section.region.address, section.region.size };
		char name[sizeof(".eh_frame")] = "";
		struct ustack_cursor in;

		if (!(section.flags & SECTION_ALLOCATED) || section.type == SECTION_NOBITS ||
		    section.name >= names.region.size)
			continue;
		in = ustack_elf_cursor(parser, names.region.offset + section.name, sizeof(name));
		ustack_take_bytes(&in, name, ustack_min(sizeof(name), names.region.size - section.name));
		if (!ustack_elf_ok(parser, &in))
			return;

		if (section.type == SECTION_INIT_ARRAY)
			startup->init_array = array;
		else if (section.type == SECTION_FINI_ARRAY)
			startup->fini_array = array;
		else if (!memcmp(name, ".init", sizeof(".init")))
			startup->init = section.region.address;
		else if (!memcmp(name, ".fini", sizeof(".fini")))
			startup->fini = section.region.address;
		else if (!memcmp(name, ".eh_frame", sizeof(name)) &&
			 section.region.size > EH_TERMINATOR_SIZE)
			parser->elf->eh_frame = section.region;
	}
}

/* Go's linker leaves the build ID out of PT_NOTE. A walk can do without it. */
static void read_note_sections(struct ustack_elf_parser own, const struct header *header)
{
	struct ustack_elf_parser *parser = &own;
	struct section section;

	for (u32 i = 0; i < ustack_min(header->nr_sections, MAX_SECTIONS) &&
			!parser->elf->build_id_size && read_section(parser, header, i, &section); i++) {
		if (section.type == SECTION_NOTE)
			read_notes(parser, &section.region, section.alignment);
	}
	parser->elf->build_id_unavailable = parser->unavailable;
}

static enum ustack_fault parse(struct ustack_elf_parser *parser)
{
	struct ustack_startup startup = { 0 };
	struct ustack_region dynamic = { 0 };
	struct ustack_elf *elf = parser->elf;
	bool has_hdr = false, hdr_works = false;
	struct header header = { 0 };
	enum ustack_fault fault = read_header(parser, &header);

	if (fault)
		return fault;
	for (u32 i = 0; i < parser->nr_program_headers; i++) {
		struct segment segment;

		if (!read_segment(parser, i, &segment))
			return USTACK_FAULT_ELF_HEADERS;
		if (!segment.region.size && !segment.truncated)
			continue;
		switch (segment.type) {
		case SEGMENT_LOAD:
			if ((segment.flags & SEGMENT_EXECUTABLE) &&
			    elf->nr_segments < USTACK_ELF_SEGMENTS)
				elf->segments[elf->nr_segments++] = segment.region;
			break;
		case SEGMENT_DYNAMIC:
			dynamic = segment.region;
			break;
		case SEGMENT_NOTE:
			read_notes(parser, &segment.region, segment.alignment);
			break;
		case SEGMENT_EH_FRAME:
			if (!has_hdr)
				hdr_works = read_eh_frame_hdr(parser, segment.region);
			has_hdr = true;
			break;
		case SEGMENT_SFRAME:
			elf->sframe = segment.region;
			if (!segment.region.size)
				elf->sframe_fault = USTACK_FAULT_TRUNCATED;
			break;
		default:
			break;
		}
	}

	if (has_hdr && !hdr_works)
		elf->eh_frame_fault = USTACK_FAULT_EH_FRAME_HDR;
	/* An index needs to know where .eh_frame ends, and it may have no terminator. */
	if (!has_hdr || ustack_elf_needs_index(elf))
		read_sections(parser, &header, &startup);
	read_note_sections(*parser, &header);
	ustack_elf_read_dynamic(parser, &dynamic, &startup);
	ustack_elf_find_entries(parser, &startup, header.entry_point);
	return USTACK_FAULT_NONE;
}

enum ustack_fault ustack_elf_parse(struct ustack_elf *elf, struct ustack_window *file, u64 size)
{
	struct ustack_elf_parser parser = { .elf = elf, .file = file, .file_size = size };
	enum ustack_fault fault;

	memset(elf, 0, sizeof(*elf));
	fault = parse(&parser);
	return parser.unavailable ? USTACK_FAULT_UNAVAILABLE : fault;
}

enum ustack_tables ustack_elf_tables(const struct ustack_elf *elf, enum ustack_tables tables)
{
	bool sframe = tables != USTACK_TABLES_NONE && tables != USTACK_TABLES_EH_FRAME &&
		      (elf->sframe.size || elf->sframe_fault);
	bool eh_frame = tables != USTACK_TABLES_NONE && tables != USTACK_TABLES_SFRAME &&
			(elf->eh_frame.size || elf->eh_frame_fault);

	if (sframe && eh_frame)
		return tables;
	if (sframe)
		return USTACK_TABLES_SFRAME;
	return eh_frame ? USTACK_TABLES_EH_FRAME : USTACK_TABLES_NONE;
}
