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
};

enum ustack_chain {
	/* FP points at the caller's FP and the return address, which end the frame. */
	USTACK_CHAIN_RECORD_ON_TOP,
	/* The same record, but anywhere in the frame. */
	USTACK_CHAIN_RECORD_ANYWHERE,
	/* SP points at the caller's SP, above which the return address is saved. */
	USTACK_CHAIN_BACK,
};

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
	/* The size of an instruction at @code (16 bytes) that only marks a target, or 0. */
	u32 (*landing_pad)(const u8 *code);
	/* Whether @code is a direct jump, and how far it goes. */
	bool (*direct_jump)(const u8 *code, s64 *distance);
	/* How many of the @size bytes at a program's entry point are its entry stub. */
	u32 (*entry_stub_size)(const u8 *code, u32 size);
	/* Corrects a rule that the C library is known to get wrong. May be NULL. */
	void (*mend_rule)(struct ustack_rule *rule);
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

#if defined(__x86_64__)
#define USTACK_NATIVE_ARCH	(&ustack_arch_x86_64)
#elif defined(__s390x__)
#define USTACK_NATIVE_ARCH	(&ustack_arch_s390x)
#elif defined(__aarch64__)
#define USTACK_NATIVE_ARCH	(&ustack_arch_arm64)
#endif

#endif /* USTACK_CORE_ARCH_H */
