// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trigger on code that runs between task work and the return to user space,
 * such as a kprobe in resume_user_mode_work(), asks again after every answer,
 * and the task never leaves the kernel.
 *
 * A module cannot see that return, only that the user registers are the same
 * as at the last answer. So they are in a program that spins on one system
 * call, whose requests deserve answers. The guard therefore refuses few: after
 * 16 such rounds in a row it refuses 4 requests, after 32 it refuses 5, and so
 * on. A trapped task escapes at the first run of refusals that outnumbers its
 * triggers, and a spinning one loses at most 1 request in 186 in the long run.
 */
#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "request/loop_guard.h"

#define FIRST_REFUSAL	16
#define LONGEST_STREAK	4096

/* A lost update, to preemption or an NMI, only restarts a streak. */
struct last_round {
	unsigned long fingerprint;
	unsigned int streak;
};

static DEFINE_PER_CPU(struct last_round, last_round);

static unsigned long fingerprint(void)
{
	const unsigned long *words = (const unsigned long *)task_pt_regs(current);
	unsigned long hash = (unsigned long)current;

	for (size_t i = 0; i < sizeof(struct pt_regs) / sizeof(*words); i++)
		hash = rol64(hash, 7) + words[i];
	return hash;
}

/* For a request that would start a new round. Any context. */
bool ustack_loop_guard_refuses(void)
{
	unsigned int streak = 0;

	if (fingerprint() == this_cpu_read(last_round.fingerprint))
		streak = this_cpu_read(last_round.streak) + 1;
	if (streak == LONGEST_STREAK)
		streak /= 2;
	this_cpu_write(last_round.streak, streak);

	return streak >= FIRST_REFUSAL && streak - rounddown_pow_of_two(streak) < ilog2(streak);
}

void ustack_loop_guard_answered(void)
{
	this_cpu_write(last_round.fingerprint, fingerprint());
}
