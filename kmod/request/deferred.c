// SPDX-License-Identifier: GPL-2.0-only
/*
 * Deferred requests: hand out a cookie now, and answer it in task work.
 *
 * A task's user stack cannot change while it is in the kernel, so all requests
 * until then share one cookie and one walk. That includes those which the walk
 * itself provokes, by sleeping or allocating.
 */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/wait.h>

#include "base/counters.h"
#include "compat/backports.h"
#include "compat/task_work.h"
#include "request/capture.h"
#include "request/deferred.h"
#include "request/loop_guard.h"
#include "request/slot.h"
#include "walk/pool.h"
#include "walk/walker.h"

/* Constant while any slot has the consumer's bit, or @users is not zero. */
struct consumer {
	struct ustack_work *work;
	ustack_callback_t func;
	ustack_hold_t hold;
	u32 sources;
	u32 max_depth;
	bool packed;		/* it does not look at trace->frames */
	atomic_t users;		/* callbacks under way */
} ____cacheline_aligned;

static struct consumer consumers[USTACK_MAX_CONSUMERS];
static DECLARE_WAIT_QUEUE_HEAD(consumer_idle);
static DEFINE_MUTEX(consumers_lock);
static unsigned long used_bits;	/* under consumers_lock */
static DEFINE_PER_CPU(u64, cookie_serial);

/* Never 0 and never repeated: the CPU lies above a 48-bit serial number. */
u64 ustack_new_cookie(void)
{
	guard(preempt)();
	return (u64)smp_processor_id() << 48 | this_cpu_inc_return(cookie_serial);
}

static void put_consumer(struct consumer *consumer)
{
	/* The decrement is the barrier that waitqueue_active() needs. */
	if (atomic_dec_and_test(&consumer->users) && waitqueue_active(&consumer_idle))
		wake_up_all(&consumer_idle);
}

static bool has_same_rules(u32 sources, u32 others)
{
	return !((sources ^ others) & USTACK_SOURCE_ALL);
}

/* Clears a pending consumer's bit and counts a user of it, if a walk with these options serves. */
static bool claim_consumer(struct ustack_slot *slot, int index, u32 sources, u32 depth)
{
	struct consumer *consumer = &consumers[index];

	/* Before clearing the bit, so that ustack_deferred_cancel() sees one or the other. */
	atomic_inc(&consumer->users);
	smp_mb__after_atomic(); /* pairs with ustack_deferred_cancel() */
	if (atomic_long_read_acquire(&slot->state) & BIT(index) &&
	    has_same_rules(consumer->sources, sources) && !(consumer->sources & ~sources) &&
	    consumer->max_depth <= depth &&
	    atomic_long_fetch_andnot(BIT(index), &slot->state) & BIT(index))
		return true;
	put_consumer(consumer);
	return false;
}

static void deliver(struct consumer *consumer, struct ustack_stacktrace *trace, u64 cookie)
{
	struct ustack_stacktrace cut __uninitialized;

	if (!consumer->packed)
		ustack_trace_unpack(trace);
	if (trace->nr > consumer->max_depth) {
		cut = *trace;
		cut.nr = consumer->max_depth;
		cut.end = USTACK_END_DEPTH_LIMIT;
		trace = &cut;
	}
	consumer->func(consumer->work, trace, cookie);
	ustack_count(delivered);
}

static unsigned long pending_consumers(struct ustack_slot *slot)
{
	return atomic_long_read(&slot->state) & USTACK_CONSUMER_MASK;
}

/* Walks once, for the first consumer in @pending and all that use the same rule sources. */
static void walk_and_deliver(struct ustack_slot *slot, struct ustack_target *target,
			     unsigned long pending)
{
	u32 sources = READ_ONCE(consumers[__ffs(pending)].sources);
	struct ustack_stacktrace trace __uninitialized;
	struct ustack_walker *walker;
	unsigned long holding = 0;
	u32 depth = 1;

	for (unsigned long rest = pending; rest; rest &= rest - 1) {
		const struct consumer *consumer = &consumers[__ffs(rest)];
		u32 wanted = READ_ONCE(consumer->sources);

		if (has_same_rules(wanted, sources)) {
			sources |= wanted;
			depth = max(depth, READ_ONCE(consumer->max_depth));
		}
	}

	walker = ustack_walk_begin(target, sources, depth, &trace);
	for (unsigned long rest = pending_consumers(slot); rest; rest &= rest - 1) {
		int index = __ffs(rest);

		if (!claim_consumer(slot, index, sources, depth))
			continue;
		deliver(&consumers[index], &trace, slot->cookie);
		if (consumers[index].hold && trace.nr)
			holding |= BIT(index);
		else
			put_consumer(&consumers[index]);
	}
	ustack_walk_end(walker);

	for (; holding; holding &= holding - 1) {
		struct consumer *consumer = &consumers[__ffs(holding)];

		consumer->hold(consumer->work, target, slot->cookie);
		put_consumer(consumer);
	}
}

static void answer_requests(struct callback_head *work)
{
	struct ustack_slot *slot = container_of(work, struct ustack_slot, work);
	struct ustack_target target __uninitialized;

	might_sleep();
	WRITE_ONCE(slot->may_capture, false);
	barrier();	/* no request changes the capture from here on */
	ustack_target_of_request(&target, slot->capture, slot->exec_id);
	do {
		unsigned long pending;

		while ((pending = pending_consumers(slot)))
			walk_and_deliver(slot, &target, pending);

		if (slot->capture) {
			/* Dropping an address space sleeps, and may provoke more requests. */
			ustack_capture_put(slot->capture);
			slot->capture = NULL;
			ustack_target_gone(&target);
		}
		if (slot->may_loop)
			ustack_loop_guard_answered();
	} while (!ustack_slot_close(slot));
}

static bool has_user_stack(void)
{
	return current->mm && !(current->flags & (PF_KTHREAD | PF_USER_WORKER)) &&
	       user_mode(task_pt_regs(current));
}

static void capture(struct ustack_slot *slot, bool may_loop)
{
	slot->capture = ustack_capture_if_needed(!may_loop);
	barrier();	/* a probe may ask again at any instruction */
	WRITE_ONCE(slot->may_capture, !slot->capture);
}

/*
 * A first request from NMI, or from an interrupt early in a system call, cannot
 * tell that a capture is needed. A later one from task context makes it.
 */
static void capture_late(struct ustack_slot *slot, bool may_loop)
{
	if (READ_ONCE(slot->may_capture) && in_task() && slot->exec_id == current->self_exec_id &&
	    xchg(&slot->may_capture, false))
		capture(slot, may_loop);
}

static void queue_answer(struct ustack_slot *slot, bool may_loop)
{
	slot->exec_id = current->self_exec_id;
	capture(slot, may_loop);
	slot->may_loop = may_loop;
	init_task_work(&slot->work, answer_requests);
	/* The task has an mm, so this cannot fail. */
	ustack_task_work_add(current, &slot->work);
	/* The exit path may have tested TIF_NOTIFY_RESUME already. An interrupt repeats that. */
	if (may_loop && irqs_disabled() && task_is_running(current))
		ustack_task_work_kick();
}

static int request(struct ustack_work *work, u64 *cookie, bool may_loop)
{
	struct ustack_slot *slot;

	*cookie = 0;
	if (!has_user_stack())
		return -EINVAL;

	slot = ustack_slot_find();
	if (!slot) {
		if (may_loop && ustack_loop_guard_refuses()) {
			ustack_count(refused_loop);
			return -ELOOP;
		}
		slot = ustack_slot_claim();
		if (!slot) {
			ustack_count(refused_busy);
			return -EBUSY;
		}
	}

	/* An interrupt may make a request at any point here, so each step is atomic. */
	if (!READ_ONCE(slot->cookie) && !cmpxchg_local(&slot->cookie, 0, ustack_new_cookie()))
		ustack_count(cookies);
	*cookie = READ_ONCE(slot->cookie);
	ustack_count(requests);
	capture_late(slot, may_loop);

	if (test_and_set_bit(work->bit, &slot->asked))
		return 1;
	ustack_count(owed);
	if (!(atomic_long_fetch_or(BIT(work->bit) | USTACK_SLOT_QUEUED, &slot->state) &
	      USTACK_SLOT_QUEUED))
		queue_answer(slot, may_loop);
	return 0;
}

/**
 * ustack_deferred_request() - ask for the user stack of @current
 * @work: an initialised work
 * @cookie: receives the number by which the answer will be known, or 0
 *
 * On success the callback runs exactly once for this cookie, unless @work is
 * cancelled first. If the stack cannot be had, it says why, with no frames.
 *
 * Context: Any, including NMI and under the runqueue lock.
 * Return: 0 if the callback will run; 1 if @work already has this cookie, whose
 * callback will run or has just run; -EINVAL if the task has no user stack;
 * -EBUSY if too many tasks are waiting; -ELOOP if the request looks caused by
 * the last answer.
 */
int ustack_deferred_request(struct ustack_work *work, u64 *cookie)
{
	/* Task work does not cause interrupts, but it can hit a kprobe, which may run as an NMI. */
	return request(work, cookie, !in_hardirq() || in_nmi());
}
EXPORT_SYMBOL_GPL(ustack_deferred_request);

/**
 * ustack_request_for_user_action() - ask at a point that only user code can lead to
 * @work: an initialised work
 * @cookie: receives the number by which the answer will be known, or 0
 *
 * For system calls and uprobes. No answer can cause these, so a program that
 * repeats one with the same registers need not be suspected of a loop.
 *
 * Context: Any.
 * Return: As ustack_deferred_request(), but never -ELOOP.
 */
int ustack_request_for_user_action(struct ustack_work *work, u64 *cookie)
{
	return request(work, cookie, false);
}
EXPORT_SYMBOL_GPL(ustack_request_for_user_action);

static int add_consumer(struct ustack_work *work, ustack_callback_t func, ustack_hold_t hold,
			bool packed)
{
	struct consumer *consumer;

	if (!func || work->max_depth > USTACK_MAX_DEPTH)
		return -EINVAL;

	guard(mutex)(&consumers_lock);
	if (used_bits == USTACK_CONSUMER_MASK) {
		pr_debug("no room for the consumer %ps\n", func);
		return -EBUSY;
	}
	work->bit = ffz(used_bits);
	WRITE_ONCE(used_bits, used_bits | BIT(work->bit));

	consumer = &consumers[work->bit];
	consumer->work = work;
	consumer->func = func;
	consumer->hold = hold;
	consumer->packed = packed;
	WRITE_ONCE(consumer->sources, work->sources ?: USTACK_SOURCE_ALL);
	WRITE_ONCE(consumer->max_depth, work->max_depth ?: USTACK_DEFAULT_DEPTH);
	return 0;
}

/* For a consumer that reads the packed frames. @hold may be NULL. */
int ustack_deferred_init_packed(struct ustack_work *work, ustack_callback_t func,
				ustack_hold_t hold)
{
	return add_consumer(work, func, hold, true);
}

/**
 * ustack_deferred_init() - register a consumer of stacks
 * @work: zeroed, but for the options that the caller wants
 * @func: receives the stacks
 *
 * Context: Process context. May sleep.
 * Return: 0; -EINVAL for a bad option; -EBUSY if there are 62 consumers already.
 */
int ustack_deferred_init(struct ustack_work *work, ustack_callback_t func)
{
	return work->sources & ~USTACK_SOURCE_ALL ? -EINVAL : add_consumer(work, func, NULL, false);
}
EXPORT_SYMBOL_GPL(ustack_deferred_init);

/**
 * ustack_deferred_cancel() - unregister a consumer
 * @work: an initialised work, for which no request is under way or will come
 *
 * Waits for callbacks that are running, but not for sleeping tasks: their
 * requests are withdrawn, and counted as cancelled.
 *
 * Context: Process context, outside the callback. May sleep.
 */
void ustack_deferred_cancel(struct ustack_work *work)
{
	unsigned long withdrawn = ustack_slots_withdraw(work->bit);

	ustack_count_add(cancelled, withdrawn);
	smp_mb(); /* pairs with claim_consumer() */
	wait_event(consumer_idle, !atomic_read(&consumers[work->bit].users));

	guard(mutex)(&consumers_lock);
	WRITE_ONCE(used_bits, used_bits & ~BIT(work->bit));
	if (!used_bits) {
		ustack_slots_cancel_work();
		ustack_walkers_trim();
	}
}
EXPORT_SYMBOL_GPL(ustack_deferred_cancel);

unsigned int ustack_consumers(void)
{
	return hweight_long(READ_ONCE(used_bits));
}
