// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sampling the calls of a program's allocator by bytes.
 *
 * A probe at a function's entry sees the size, decides whether to sample, and
 * requests the stack. The probe at its return sees the address, by which the probe
 * on free() then finds the block. Allocators call their own functions, as realloc()
 * does malloc(), so only a thread's outermost call counts.
 *
 * All probes run in task context, with preemption off and the task's user registers.
 * No address leaves the kernel: records name a block by its event's cookie.
 */
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/ptrace.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/uprobes.h>

#include "arch/arch.h"
#include "base/reserve.h"
#include "consumers/device/allocations.h"
#include "consumers/device/blocks.h"
#include "session/records.h"

#define CALL_HASH_BITS	10
#define COUNTERS	256
/* One for each thread that is in the allocator, or was killed there. */
#define MAX_CALLS	65536

/* A thread's outermost call. Only that thread uses it. */
struct call {
	struct hlist_bl_node link;
	struct task_struct *task;
	const struct ustack_trigger *probe;
	unsigned long function;
	unsigned long sp;
	unsigned int depth;		/* pending_returns() at its entry */
	unsigned int nested;		/* inner calls that have not returned */
	unsigned long size;
	unsigned long first_argument;
	u64 cookie;			/* 0 unless it was sampled */
	u64 old_cookie;			/* likewise, of the block that realloc() was given */
};

struct ustack_allocations {
	u32 seed;
	atomic64_t bytes[COUNTERS];
	atomic_t nr_calls;
	struct hlist_bl_head calls[1 << CALL_HASH_BITS];	/* each has its own lock */
	struct ustack_blocks blocks;
};

/*
 * How many sampled bytes lie before @position? Each run of @interval bytes has one. Its
 * place moves on by the golden ratio from run to run, which keeps step with no loop of the
 * program's, and spreads samples more evenly than chance would.
 */
static u64 samples_before(u64 position, u32 interval, u32 seed)
{
	u64 run = position / interval;
	u32 place = reciprocal_scale(seed + (u32)run * GOLDEN_RATIO_32, interval);

	return run + (position % interval > place);
}

/*
 * The bytes that a call stands for; 0 if it is not sampled. Calls with the same size,
 * caller and stack pointer mostly have one stack. They share a counter, so that the
 * estimate for that stack is off by less than one interval.
 */
static u64 weigh(struct ustack_allocations *allocations, unsigned long size, struct pt_regs *regs,
		 u32 interval)
{
	u32 counter = jhash_3words(size, ustack_arch_caller_at_entry(regs), user_stack_pointer(regs),
				   allocations->seed) % COUNTERS;
	u32 seed = jhash_1word(counter, allocations->seed);
	u64 end;

	if (size >= interval)
		return size;
	end = atomic64_add_return(size, &allocations->bytes[counter]);
	return (samples_before(end, interval, seed) - samples_before(end - size, interval, seed)) *
	       interval;
}

static void write_block(struct ustack_session *session, u64 cookie, u32 state)
{
	struct ustack_block_record *record;

	if (!cookie)
		return;
	record = ustack_event_begin(session, sizeof(*record), 0);
	if (!record)
		return;
	record->cookie = cookie;
	record->state = state;
	record->reserved = 0;
	ustack_record_end(session, &record->header, USTACK_RECORD_BLOCK, sizeof(*record), 0);
}

/* Returns the event's cookie, or 0 if the reader will not know it. */
static u64 write_sample(struct ustack_session *session, u32 tag, u64 weight)
{
	struct ustack_event event = { .period = weight, .tag = tag, .flags = USTACK_EVENT_USER_MODE };

	if (!ustack_session_request(session, &event.cookie, true))
		event.flags |= USTACK_EVENT_REFUSED;
	return ustack_write_event(session, &event) ? event.cookie : 0;
}

/* The number of probed functions that @current has entered and not left. */
static unsigned int pending_returns(void)
{
#ifdef CONFIG_UPROBES
	if (current->utask)
		return current->utask->depth;
#endif
	return 0;
}

static struct hlist_bl_head *current_bucket(struct ustack_allocations *allocations)
{
	return &allocations->calls[hash_ptr(current, CALL_HASH_BITS)];
}

static struct call *find_call(struct ustack_allocations *allocations)
{
	struct hlist_bl_head *bucket = current_bucket(allocations);
	struct call *call, *found = NULL;
	struct hlist_bl_node *node;

	hlist_bl_lock(bucket);
	hlist_bl_for_each_entry(call, node, bucket, link) {
		if (call->task == current)
			found = call;
	}
	hlist_bl_unlock(bucket);
	return found;
}

static struct call *add_call(struct ustack_allocations *allocations)
{
	struct hlist_bl_head *bucket = current_bucket(allocations);
	struct call *call;

	if (atomic_read(&allocations->nr_calls) >= MAX_CALLS)
		return NULL;
	call = ustack_probe_alloc(struct call);
	if (!call)
		return NULL;
	atomic_inc(&allocations->nr_calls);
	call->task = current;
	hlist_bl_lock(bucket);
	hlist_bl_add_head(&call->link, bucket);
	hlist_bl_unlock(bucket);
	return call;
}

static void remove_call(struct ustack_allocations *allocations, struct call *call)
{
	struct hlist_bl_head *bucket = current_bucket(allocations);

	hlist_bl_lock(bucket);
	hlist_bl_del(&call->link);
	hlist_bl_unlock(bucket);
	atomic_dec(&allocations->nr_calls);
	ustack_probe_free(call);
}

static unsigned long requested_size(u32 allocator, struct pt_regs *regs)
{
	switch (allocator) {
	case USTACK_ALLOCATOR_MALLOC:
		return ustack_arch_argument(regs, 0);
	case USTACK_ALLOCATOR_CALLOC:
		return size_mul(ustack_arch_argument(regs, 0), ustack_arch_argument(regs, 1));
	case USTACK_ALLOCATOR_POSIX_MEMALIGN:
		return ustack_arch_argument(regs, 2);
	default:
		return ustack_arch_argument(regs, 1);
	}
}

static void enter(struct ustack_session *session, const struct ustack_trigger *probe,
		  struct pt_regs *regs)
{
	struct ustack_allocations *allocations = session->allocations;
	struct call *call = find_call(allocations);
	unsigned int depth = pending_returns();
	u64 weight;

	/* Returns that longjmp() has skipped are still pending here, but SP is above them. */
	if (call && depth > call->depth && user_stack_pointer(regs) <= call->sp) {
		call->nested++;
		return;
	}
	/* A thread that was created while the reader attached can have each trigger twice. */
	if (call && call->function == instruction_pointer(regs) && call->probe != probe)
		return;
	/* This one never returned: it was left by longjmp(), or is a dead thread's. */
	if (call) {
		depth = min(depth, call->depth);
		remove_call(allocations, call);
	}

	call = add_call(allocations);
	if (!call) {
		ustack_count_lost_event(session);
		return;
	}
	call->probe = probe;
	call->function = instruction_pointer(regs);
	call->sp = user_stack_pointer(regs);
	call->depth = depth;
	call->size = requested_size(probe->allocator, regs);
	call->first_argument = ustack_arch_argument(regs, 0);
	/* Another thread may be given the old address before this call returns. */
	if (probe->allocator == USTACK_ALLOCATOR_REALLOC)
		call->old_cookie = ustack_blocks_remove(&allocations->blocks, call->first_argument);
	weight = weigh(allocations, call->size, regs, probe->period);
	if (weight)
		call->cookie = write_sample(session, probe->tag, weight);
}

/* Through its page, where no watchpoint sees it. 0 if that is not mapped. */
static unsigned long read_word(unsigned long address)
{
	unsigned long word = 0;
	struct page *page;

	if (IS_ALIGNED(address, sizeof(word)) && get_user_page_fast_only(address, 0, &page)) {
		word = READ_ONCE(*(unsigned long *)(page_address(page) + offset_in_page(address)));
		put_page(page);
	}
	return word;
}

/* 0 if the call failed. posix_memalign() has just written the word that is read here. */
static unsigned long returned_block(const struct call *call, struct pt_regs *regs)
{
	unsigned long result = regs_return_value(regs);

	if (call->probe->allocator != USTACK_ALLOCATOR_POSIX_MEMALIGN)
		return result;
	return (int)result ? 0 : read_word(call->first_argument);
}

static void release(struct ustack_session *session, unsigned long address)
{
	write_block(session, ustack_blocks_remove(&session->allocations->blocks, address),
		    USTACK_BLOCK_FREED);
}

static void leave(struct ustack_session *session, struct pt_regs *regs)
{
	struct ustack_allocations *allocations = session->allocations;
	struct ustack_blocks *blocks = &allocations->blocks;
	struct call *call = find_call(allocations);
	unsigned long address;

	if (!call)
		return;
	if (call->nested) {
		call->nested--;
		return;
	}
	address = returned_block(call, regs);

	/* A realloc() that fails leaves the old block, and one to size 0 frees it. */
	if (address || !call->size)
		write_block(session, call->old_cookie, USTACK_BLOCK_FREED);
	else if (call->old_cookie && !ustack_blocks_add(blocks, call->first_argument, call->old_cookie))
		write_block(session, call->old_cookie, USTACK_BLOCK_UNTRACKED);

	if (address) {
		/* A block that is still listed here was freed by a function without a probe. */
		release(session, address);
		if (call->cookie)
			write_block(session, call->cookie,
				    ustack_blocks_add(blocks, address, call->cookie) ?
				    USTACK_BLOCK_LIVE : USTACK_BLOCK_UNTRACKED);
	} else {
		write_block(session, call->cookie, USTACK_BLOCK_FAILED);
	}
	remove_call(allocations, call);
}

void ustack_allocator_hit(struct ustack_session *session, const struct ustack_trigger *probe,
			  struct pt_regs *regs)
{
	if (probe->allocator == USTACK_ALLOCATOR_FREE)
		release(session, ustack_arch_argument(regs, 0));
	else if (probe->allocator == USTACK_ALLOCATOR_RETURN)
		leave(session, regs);
	else
		enter(session, probe, regs);
}

/* Before the first of the session's allocator probes is created. */
int ustack_allocations_start(struct ustack_session *session)
{
	lockdep_assert_held(&session->triggers_lock);
	if (session->allocations)
		return 0;
	session->allocations = kvzalloc(sizeof(*session->allocations), GFP_KERNEL_ACCOUNT);
	if (!session->allocations)
		return -ENOMEM;
	session->allocations->seed = get_random_u32();
	return 0;
}

/* No trigger may be running. */
void ustack_allocations_stop(struct ustack_session *session)
{
	struct ustack_allocations *allocations = session->allocations;
	struct hlist_bl_node *node, *next;
	struct call *call;

	if (!allocations)
		return;
	for (unsigned int i = 0; i < ARRAY_SIZE(allocations->calls); i++) {
		hlist_bl_for_each_entry_safe(call, node, next, &allocations->calls[i], link)
			kfree(call);
	}
	ustack_blocks_destroy(&allocations->blocks);
	kvfree(allocations);
}
