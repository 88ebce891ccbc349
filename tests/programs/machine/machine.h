// SPDX-License-Identifier: GPL-2.0-only
// The functions that each architecture's assembly file defines.
#pragma once

#include "../chain.h"

// Each calls back(name, up).
typedef void caller(const char *name, const struct chain *up, callback *back);

// Has no CFI, and directly follows a function that has. Keeps a frame pointer or back chain.
caller call_from_hole;
// The same code, free to be copied, on a page of its own.
caller call_with_frame_pointer;
extern const char call_with_frame_pointer_end[];
// Keeps its CFA in rbx, r13 or x19.
caller call_with_cfa_in_register;
// Describes its CFA rightly, by an expression that no compiler writes.
caller call_with_odd_expression;
// Likewise, by one that has a loop.
caller call_with_looping_expression;
// Has an FDE of over 200,000 bytes.
caller call_with_oversized_fde;
// Its CFA is SP+0x1230, a number that a test can find in the tables.
caller call_with_marked_frame;
// Pushes a pointer to fault_at_entry, without CFI, to where its row has the return address.
caller call_with_pushed_pointer;
// Each has the smallest frame there is, and calls through one more function: one whose CFI takes
// that frame for part of its own, or call_with_marked_frame.
caller call_false_cfi_from_small_frame;
caller call_marked_frame_from_small_frame;
// Calls on the stack that ends there, and keeps its CFA in FP.
void call_on_stack(const char *name, const struct chain *up, callback *back, void *stack_end);

// Each makes the triggering system call.

// With that stack pointer, in a row that has the return address in memory.
void trigger_with_sp(void *sp);
// With a frame record that names itself as its caller.
void trigger_in_cycle(void);
// In a row whose CFA offset has been lowered twice, and is negative.
void trigger_in_second_epilogue(void);
// With the return address in a scratch register. On s390x it and r11 are in floating-point ones.
void trigger_with_return_address_parked(void);

// Loads from the pointer with its first instruction. The byte before has quite another rule.
void fault_at_entry(const long *pointer);
