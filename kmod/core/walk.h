/* SPDX-License-Identifier: GPL-2.0-only */
/* The walk: from registers to frames and the reason why they end. */
#ifndef USTACK_CORE_WALK_H
#define USTACK_CORE_WALK_H

#include "arch.h"

/* The values of these three, and the layout of a frame, are those of the ABI. */
enum ustack_stop {
	USTACK_STOP_COMPLETE,
	USTACK_STOP_DEPTH_LIMIT,
	USTACK_STOP_NO_RULE,
	USTACK_STOP_UNSUPPORTED_RULE,
	USTACK_STOP_BAD_TABLE,
	USTACK_STOP_TABLE_UNAVAILABLE,
	USTACK_STOP_UNREADABLE_STACK,
	USTACK_STOP_NO_PROGRESS,
	USTACK_STOP_UNMAPPED,
	USTACK_STOP_TASK_GONE,
	USTACK_STOP_UNSUPPORTED_TASK,
	USTACK_STOP_BAD_RETURN_ADDRESS,
};

enum ustack_use {
	USTACK_USE_SFRAME = 1,
	USTACK_USE_EH_FRAME = 2,
	USTACK_USE_FP = 4,
};

/* The tables with which a walk begins, given a mask of enum ustack_use. */
static inline enum ustack_tables ustack_tables_for(u32 sources)
{
	if (sources & USTACK_USE_SFRAME)
		return sources & USTACK_USE_EH_FRAME ? USTACK_TABLES_SFRAME_FIRST :
						       USTACK_TABLES_SFRAME;
	return sources & USTACK_USE_EH_FRAME ? USTACK_TABLES_EH_FRAME : USTACK_TABLES_NONE;
}

/* A frame's flags. */
#define USTACK_WALK_EXACT	0x1	/* it stands for its own byte, not for the one before */
#define USTACK_WALK_CONFLICT	0x2	/* its rule has USTACK_MARK_CONFLICT */
#define USTACK_WALK_CORRECTED	0x4	/* its row is known to be false, and was not followed */

struct ustack_walk_frame {
	u64 address;
	u64 offset;
	u32 object;
	u8 rule_source;		/* enum ustack_origin */
	u8 flags;
	u16 reserved;
};

struct ustack_registers {
	u64 pc;
	u64 value[USTACK_REGISTERS];
	u32 known;		/* a bit for each value; SP's must be set */
};

enum ustack_mapping_kind {
	USTACK_MAPPING_TABLES,		/* ask find_rule() */
	USTACK_MAPPING_NO_TABLES,	/* or anonymous: frame pointers may serve */
	USTACK_MAPPING_OPAQUE,		/* nothing may serve, as in [uprobes]: no-rule */
	USTACK_MAPPING_DAMAGED,		/* its ELF headers are: bad-table */
	USTACK_MAPPING_UNAVAILABLE,
	USTACK_MAPPING_UNMAPPED,	/* or not executable */
};

struct ustack_mapping {
	u64 start;
	u64 end;
	/* Address + bias = file offset. Frames of object 0 get offset 0. */
	u64 bias;
	/* A serial number for the rules of the file, never reused. 0: cache nothing. */
	u64 table;
	/* From struct ustack_elf, in the program and its interpreter only. */
	struct ustack_extent entry_stub;
	void *owner;		/* the caller's own */
	u32 object;
	u8 kind;
	bool vdso;
};

struct ustack_walk;

struct ustack_walk_ops {
	/* Describes what holds @address. @mapping is zeroed, and its kind unmapped. */
	void (*find_mapping)(struct ustack_walk *walk, u64 address, struct ustack_mapping *mapping);
	void (*find_rule)(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			  u64 offset, enum ustack_tables tables, struct ustack_rule *rule);
	/*
	 * Copies at most 64 bytes, all within @mapping: the process's own or, with
	 * @from_file, those that all who map its object share. The vDSO must be
	 * readable even where the process has not touched it yet.
	 */
	bool (*read_code)(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			  u64 address, void *to, size_t size, bool from_file);
	/* Copies bytes of a mapping with tables from the file offset that a rule names. */
	bool (*read_file)(struct ustack_walk *walk, const struct ustack_mapping *mapping,
			  u64 offset, void *to, size_t size);
	/*
	 * The return address that the @nth return_trampoline of this stack, from
	 * 0, stands for. @sp is the stack pointer once it is returned to.
	 */
	bool (*original_return)(struct ustack_walk *walk, u32 nth, u64 sp, u64 *address);
};

#define USTACK_CACHE_SLOTS	2048
#define USTACK_RECENT_MAPPINGS	8

struct ustack_cache_slot {
	u64 offset;
	u64 tag;		/* table, choice of tables, and whether it was interrupted */
	s32 sp_offset;		/* both from the base register */
	s32 ra_offset;
	s8 fp_from_ra;		/* 0: FP stays */
	u8 shape;
	u16 next;		/* where in the cache its caller was last time: only a hint */
	/* As in a frame. */
	u8 rule_source;
	u8 flags;
	u16 reserved;
};

/* Plain rules seen lately, in any process. Starts zeroed; serves one walk at a time. */
struct ustack_rule_cache {
	struct ustack_cache_slot slots[USTACK_CACHE_SLOTS];
};

/* Whether a frame was interrupted by a trap, which leaves the PC after its instruction. */
enum ustack_cause {
	USTACK_CAUSE_UNKNOWN,
	USTACK_CAUSE_NO_TRAP,
	USTACK_CAUSE_PERHAPS_TRAP,	/* the task's last exception was one */
	USTACK_CAUSE_TRAP,
};

/* The registers of the frame that a walk has reached. The masks have a bit for each. */
struct ustack_walk_state {
	struct ustack_registers registers;
	u32 unreadable;		/* unknown because its slot was */
	u32 lost;		/* unknown because SFrame or the cache does not follow it */
	u64 lowest_sp;		/* since the first frame, or the last signal */
	bool interrupted;	/* the PC is no return address, and any register may matter */
	bool exact;		/* the PC stands for its own byte, not for the one before */
	u8 cause;		/* enum ustack_cause */
	bool from_wild_pc;	/* the frame before lay outside executable memory */
	bool sp_is_floor;	/* a frame record told only the least that SP can be */
	bool needed_lost;	/* the walk ended for want of a lost register */
};

/* Too large for a kernel stack. Starts zeroed. Embed it in what the callbacks need. */
struct ustack_walk {
	const struct ustack_arch *arch;
	const struct ustack_walk_ops *ops;
	struct ustack_window *stack;
	struct ustack_rule_cache *cache;	/* may be NULL */
	struct ustack_walk_frame *frames;	/* room for max_depth */
	u32 max_depth;				/* at least 1 */
	u32 sources;				/* enum ustack_use */
	u64 start_stack;			/* SP at the process's first instruction */
	u64 signature_mask;			/* cleared from every return address */
	u64 return_trampoline;			/* of uretprobes, or 0 */
	u64 vector_granules;			/* arm64: the SVE length in words, or 0 */
	/* The mappings that the last walk found still hold, owners and objects too. */
	bool same_mappings;

	/* The result: at least 1. */
	u32 nr_frames;

	/* The rest is the walk's own. */
	struct ustack_mapping recent[USTACK_RECENT_MAPPINGS];
	u32 nr_mappings;
	struct ustack_mapping last_found;	/* it may not be among those */
	struct ustack_walk_state state;
	enum ustack_tables tables;
	bool caching;
	u32 nr_returns;
};

/*
 * Walks from @registers, which it leaves as they are. It may start over twice,
 * so callbacks can be asked the same thing again.
 */
enum ustack_stop ustack_unwind(struct ustack_walk *walk, const struct ustack_registers *registers);

#endif /* USTACK_CORE_WALK_H */
