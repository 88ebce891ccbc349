// SPDX-License-Identifier: GPL-2.0-only
/*
 * x86-64. A call pushes the return address, so the CFA, which is the caller's
 * SP, is SP + 8 on entry. rbp is the frame pointer. The lazy-binding resolvers
 * keep their CFA in rbx across calls. The signal trampoline is the C library's.
 */
#include "pattern.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

/* ld.so's is 61 bytes. Whatever it calls has a lower SP, so too many do no harm. */
#define ENTRY_STUB_SIZE	128

/* struct rt_sigframe, less the return address that the handler has popped. */
static const struct ustack_signal_layout signal_frame = {
	.pc = 168,
	.registers = {
		[R8] = 40, [R9] = 48, [R10] = 56, [R11] = 64,
		[R12] = 72, [R13] = 80, [R14] = 88, [R15] = 96,
		[RDI] = 104, [RSI] = 112, [RBP] = 120, [RBX] = 128,
		[RDX] = 136, [RAX] = 144, [RCX] = 152, [RSP] = 160,
	},
};

/* The bytes that a 32-bit operand fills. */
#define FROM_1		{ 0, 0xff, 0xff, 0xff, 0xff }
#define FROM_2		{ 0, 0, 0xff, 0xff, 0xff, 0xff }
#define FROM_3		{ 0, 0, 0, 0xff, 0xff, 0xff, 0xff }

#define MOV_15_RAX	{ 7, { 0x48, 0xc7, 0xc0, 15 } }
#define MOV_EAX(n)	{ 5, { 0xb8, (n) & 0xff, (n) >> 8 } }
#define SYSCALL		{ 2, { 0x0f, 0x05 } }
#define ENDBR64		{ 4, { 0xf3, 0x0f, 0x1e, 0xfa } }
#define JMP_GOT		{ 6, { 0xff, 0x25 }, FROM_2 }
#define JMP_NEAR	{ 5, { 0xe9 }, FROM_1 }
#define PUSH_GOT	{ 6, { 0xff, 0x35 }, FROM_2, 8 }
#define PUSH_INDEX	{ 5, { 0x68 }, FROM_1, 8 }
#define PUSH_R11	{ 2, { 0x41, 0x53 }, { 0 }, 8 }
#define MOV_INDEX_R11	{ 6, { 0x41, 0xbb }, FROM_2 }
#define NOP2		{ 2, { 0x66, 0x90 } }
#define NOP4		{ 4, { 0x0f, 0x1f, 0x40 } }
#define NOP6		{ 6, { 0x66, 0x0f, 0x1f, 0x44 } }
#define TEST_RAX	{ 3, { 0x48, 0x85, 0xc0 } }
#define JL		{ 2, { 0x7c }, { 0, 0xff } }
#define JZ_PAST_RET	{ 2, { 0x74, 1 } }
#define RET		{ 1, { 0xc3 } }
#define CALL		{ 5, { 0xe8 }, FROM_1 }
#define LEA_RAX		{ 7, { 0x48, 0x8d, 0x05 }, FROM_3 }
#define LEA_RDI		{ 7, { 0x48, 0x8d, 0x3d }, FROM_3 }
#define LOAD_RDI	{ 7, { 0x48, 0x8b, 0x3d }, FROM_3 }
#define CMP_RDI_RAX	{ 3, { 0x48, 0x39, 0xf8 } }
#define JZ_21		{ 2, { 0x74, 21 } }
#define STORE_1		{ 7, { 0xc6, 0x05, 0, 0, 0, 0, 1 }, FROM_2 }
#define POP_RBP_RET	{ 2, { 0x5d, 0xc3 } }
#define TRAPS		{ 2, { 0xcc, 0xcc } }

static const struct ustack_pattern trampolines[] = {
	{ { MOV_15_RAX, SYSCALL }, .alignment = 1, .signal = &signal_frame },
	{ { MOV_EAX(15), SYSCALL }, .alignment = 1, .signal = &signal_frame },
	{}
};

/* GCC's __do_global_dtors_aux(), below which a library's C++ destructors run. */
static const struct ustack_rule destructors_frame = {
	.kind = USTACK_KIND_STEP,
	.origin = USTACK_FROM_ENTRY,
	.cfa_register = RSP,
	.cfa_offset = 16,
	.saved[USTACK_TRACK_RA] = { .kind = USTACK_PLACE_AT_CFA, .offset = -8 },
	.saved[USTACK_TRACK_FP] = { .kind = USTACK_PLACE_AT_CFA, .offset = -16 },
};

/* A pattern comes before any that is a part of it. */
static const struct ustack_pattern stubs[] = {
	/* The psABI's lazy PLT, as lld writes it: header, entry, and the two halves with IBT. */
	{ { PUSH_GOT, JMP_GOT, NOP4 }, .alignment = 16, .pushed = 8 },
	{ { JMP_GOT, PUSH_INDEX, JMP_NEAR }, .alignment = 16 },
	{ { ENDBR64, PUSH_INDEX, JMP_NEAR, NOP2 }, .alignment = 16 },
	{ { ENDBR64, JMP_GOT, NOP6 }, .alignment = 16 },
	/* mold's header, its entries, and its .plt.got. */
	{ { ENDBR64, PUSH_R11, PUSH_GOT, JMP_GOT }, .alignment = 16 },
	{ { ENDBR64, MOV_INDEX_R11, JMP_GOT }, .alignment = 16 },
	{ { MOV_INDEX_R11, JMP_GOT, TRAPS }, .alignment = 16 },
	{ { ENDBR64, JMP_GOT, TRAPS }, .alignment = 16 },
	{ { JMP_GOT, TRAPS }, .alignment = 8 },
	/* GNU ld's .plt.got, and its IFUNC stubs in static executables. */
	{ { JMP_GOT, NOP2 }, .alignment = 8 },
	/* The destructors' caller, and the leaf that it ends with. */
	{ { LOAD_RDI, CALL, CALL, STORE_1, POP_RBP_RET }, .alignment = 1, .frame = &destructors_frame },
	{ { LEA_RDI, LEA_RAX, CMP_RDI_RAX, JZ_21 }, .alignment = 16 },
	{}
};

static const struct ustack_pattern clones[] = {
	{ { MOV_EAX(56), SYSCALL, TEST_RAX, JL, JZ_PAST_RET, RET }, .alignment = 1 },
	{ { MOV_EAX(435), SYSCALL, TEST_RAX, JL, JZ_PAST_RET, RET }, .alignment = 1 },
	{}
};

static u32 landing_pad(const u8 *code)
{
	static const struct ustack_instruction endbr64 = ENDBR64;

	return memcmp(code, endbr64.bytes, endbr64.size) ? 0 : endbr64.size;
}

static bool direct_jump(const u8 *code, s64 *distance)
{
	if (code[0] == 0xeb)
		*distance = 2 + (s8)code[1];
	else
		*distance = 5LL + (s32)(code[1] | code[2] << 8 | code[3] << 16 | (u32)code[4] << 24);
	return code[0] == 0xeb || code[0] == 0xe9;
}

static u32 entry_stub_size(const u8 *code, u32 size)
{
	(void)code;
	return ustack_min(size, ENTRY_STUB_SIZE);
}

const struct ustack_arch ustack_arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = 62,
	.sframe_abi = 3,
	.sp = RSP,
	.tracked = { RIP, RBP, RBX, USTACK_NO_REGISTER },
	.chain = USTACK_CHAIN_RECORD_ON_TOP,
	.entry_rule = {
		.kind = USTACK_KIND_STEP,
		.origin = USTACK_FROM_ENTRY,
		.cfa_register = RSP,
		.cfa_offset = 8,
		.saved[USTACK_TRACK_RA] = { .kind = USTACK_PLACE_AT_CFA, .offset = -8 },
	},
	.described_signal = &signal_frame,
	.trampolines = trampolines,
	.stubs = stubs,
	.clones = clones,
	.syscall_result = RAX,
	.landing_pad = landing_pad,
	.direct_jump = direct_jump,
	.entry_stub_size = entry_stub_size,
};
