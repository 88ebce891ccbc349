/* SPDX-License-Identifier: GPL-2.0-only */
/* An architecture as data, so that any host can unwind any of them. */
#ifndef USTACK_CORE_ARCH_H
#define USTACK_CORE_ARCH_H

#include "rule.h"
#include "window.h"

/* Registers go by DWARF number. On s390x, 16 to 31 are the floating-point ones. */
#define USTACK_REGISTERS	32
#define USTACK_NO_REGISTER	0xff

/* Where the kernel saves the interrupted registers, from SP in the trampoline. */
struct ustack_signal_layout {
	u16 pc;
	u16 registers[USTACK_REGISTERS];	/* 0: not saved */
	/* What tells why the signal came; 0 where the frame lacks it. */
	u16 info;		/* siginfo_t */
	u16 trap_number;	/* of the task's last exception, however long ago */
};

enum ustack_chain {
	/* FP points at the caller's FP and the return address, which end the frame. */
	USTACK_CHAIN_RECORD_ON_TOP,
	/* The same record, but anywhere in the frame. */
	USTACK_CHAIN_RECORD_ANYWHERE,
	/* SP points at the caller's SP, above which the return address is saved. */
	USTACK_CHAIN_BACK,
};

enum ustack_call {
	USTACK_NO_CALL,
	USTACK_DIRECT_CALL,
	USTACK_INDIRECT_CALL,
};

/* No call is longer. */
#define USTACK_CALL_SIZE	7
#define USTACK_PROLOGUE_SIZE	16

struct ustack_pattern;

struct ustack_arch {
	const char *name;
	u16 elf_machine;
	u8 sframe_abi;
	bool big_endian;
	u8 sp;
	/* The register behind each enum ustack_tracked, or USTACK_NO_REGISTER. */
	u8 tracked[USTACK_TRACKED];
	/* A call leaves the return address in a register, and SP as it was. */
	bool link_register;
	/* CFA minus the caller's SP. */
	u16 cfa_bias;
	/* The number of the first floating-point register, where those hold general ones. */
	u8 first_fpr;
	/* The number of the register that gives the length of scalable vectors, or 0. */
	u8 vector_column;
	/* How frames link up without tables. */
	u8 chain;
	u8 back_chain_ra;
	/* What holds at a function's first instruction. */
	struct ustack_rule entry_rule;
	/* What a signal trampoline's own CFI describes, where it has any. */
	const struct ustack_signal_layout *described_signal;
	/* Code that is known by its bytes. Each list ends with an empty pattern. */
	const struct ustack_pattern *trampolines;
	const struct ustack_pattern *stubs;
	/* A leaf's clone call, up to where it tests the result. The child has a new stack. */
	const struct ustack_pattern *clones;
	u8 syscall_result;
	/* Another instruction's tail can equal a trampoline, so only the vDSO's count once passed. */
	bool short_trampolines;
	/* Code whose row is false, each with the rule that is true there. */
	const struct ustack_pattern *corrections;
	/* A function that does nothing, from after its landing pad. */
	const struct ustack_pattern *empty_functions;

	/*
	 * A function that calls __builtin_eh_return() saves exactly @saved of the
	 * registers @among, in a frame of at least @size. Where it saves SP too, it
	 * does so at @saved_sp from the CFA.
	 */
	struct {
		u32 among;
		u32 saved;
		s32 size;
		s32 saved_sp;
	} eh_return;

	/* An instruction after which a trap leaves the PC, and which no code runs past. */
	const struct ustack_pattern *traps;
	/* The same, if it traps; but code may run past it, or other instructions may end like it. */
	const struct ustack_pattern *possible_traps;
	/* A bit for each signal whose exceptions leave the PC after their instruction. */
	u32 signals_after_instruction;
	/* Where the signal frame has a trap number: that of the instruction in @traps. */
	u8 trap_number;

	/*
	 * The call that ends at @end, of which @size bytes may be read backwards. A
	 * direct one sets @distance to that from @end to its target.
	 */
	enum ustack_call (*call_before)(const u8 *end, u32 size, s64 *distance);
	u8 instruction_alignment;
	/* Whether @rule is that of code which makes return addresses by hand. May be NULL. */
	bool (*calls_by_jump)(const struct ustack_rule *rule);
	/* After how many bytes a function that begins with @code has moved SP, or 0. May be NULL. */
	u32 (*sp_moves_after)(const u8 code[USTACK_PROLOGUE_SIZE]);
	/* The size of an instruction at @code (16 bytes) that only marks a target, or 0. */
	u32 (*landing_pad)(const u8 *code);
	/* Whether @code is a direct jump, and how far it goes. */
	bool (*direct_jump)(const u8 *code, s64 *distance);
	/* How many of the @size bytes at a program's entry point are its entry stub. */
	u32 (*entry_stub_size)(const u8 *code, u32 size);
	/* Replaces @rule if rows of its shape are known to be false, and says so. May be NULL. */
	bool (*correct_row)(struct ustack_rule *rule);
	/* Works a rule out from the code of a vDSO that has no tables. May be NULL. */
	bool (*vdso_rule)(struct ustack_window *code, u64 pc, struct ustack_rule *rule);
};

extern const struct ustack_arch ustack_arch_x86_64;
extern const struct ustack_arch ustack_arch_s390x;
extern const struct ustack_arch ustack_arch_arm64;

/* NULL for a machine that the core does not know. */
const struct ustack_arch *ustack_arch_find(u16 elf_machine);

/* Whether @rule is a trampoline's own account of the kernel's signal frame. */
bool ustack_describes_signal(const struct ustack_arch *arch, const struct ustack_rule *rule);

static inline bool ustack_saves_for_eh_return(const struct ustack_arch *arch, u32 saved_columns,
					      const struct ustack_rule *rule)
{
	return (saved_columns & arch->eh_return.among) == arch->eh_return.saved &&
	       rule->cfa_offset >= arch->eh_return.size;
}

#if defined(__x86_64__)
#define USTACK_NATIVE_ARCH	(&ustack_arch_x86_64)
#elif defined(__s390x__)
#define USTACK_NATIVE_ARCH	(&ustack_arch_s390x)
#elif defined(__aarch64__)
#define USTACK_NATIVE_ARCH	(&ustack_arch_arm64)
#endif

#endif /* USTACK_CORE_ARCH_H */
