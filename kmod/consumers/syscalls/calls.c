// SPDX-License-Identifier: GPL-2.0-only
/*
 * The records of a trace of system calls. Every byte of each is written.
 *
 * Disabling waits for a grace period, so each test of session->enabled comes with
 * preemption off or under a buffer's lock. On a real-time kernel that lock leaves
 * preemption on, as it must be for naming a file and for letting go of a page.
 */
#include <linux/err.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "consumers/syscalls/calls.h"
#include "consumers/syscalls/copy.h"
#include "session/records.h"

static struct ustack_call_buffer *local_buffer(struct ustack_tracer *tracer)
{
	return &tracer->buffers[raw_smp_processor_id()];
}

static struct ustack_copy take_copy(struct ustack_tracer *tracer, struct ustack_thread *thread,
				    struct ustack_call_buffer *buffer, unsigned int when, u64 result)
{
	const struct ustack_plan *plan = thread->plan;
	struct ustack_copy copy = {
		.arguments = thread->arguments,
		.result = result,
		.buffer = buffer->data,
		.capacity = tracer->max_data,
	};

	if (plan->nr_steps && !(thread->flags & USTACK_CALL_PACKED) &&
	    ustack_thread_is_readable(thread))
		ustack_copy_run(&copy, tracer->plans.steps + plan->first_step, plan->nr_steps,
				when);
	return copy;
}

/* Sets @thread->plan if the record is in the ring. */
void ustack_write_call(struct ustack_tracer *tracer, struct ustack_thread *thread,
		       const struct ustack_plan *plan, long nr, u16 flags)
{
	struct ustack_call_buffer *buffer = local_buffer(tracer);
	struct ustack_session *session = tracer->session;
	struct ustack_call_record *record;
	struct ustack_copy copy;
	u64 cookie = 0;

	guard(spinlock)(&buffer->lock);
	if (!READ_ONCE(session->enabled))
		return;

	if (plan->nr_packed &&
	    !(ustack_thread_is_readable(thread) && ustack_copy_unpack(plan, thread->arguments)))
		flags |= USTACK_CALL_PACKED;
	thread->plan = plan;
	thread->flags = flags;
	/* If the call has run already, read only the inputs that it does not overwrite. */
	copy = take_copy(tracer, thread, buffer,
			 flags & USTACK_CALL_ENTRY_MISSED ? USTACK_STEP_RETRY : USTACK_STEP_ENTRY, 0);
	if (copy.fault)
		thread->flags |= USTACK_CALL_FAULT;

	record = ustack_event_begin(session, sizeof(*record), copy.size);
	if (!record) {
		thread->plan = NULL;
		return;
	}
	if (tracer->flags & USTACK_TRACE_STACKS)
		ustack_session_request(session, &cookie, true);
	record->cookie = cookie;
	memcpy(record->arguments, thread->arguments, sizeof(record->arguments));
	ustack_name_task(session, current, &record->pid, &thread->tid, record->comm);
	record->tid = thread->tid;
	record->nr = nr;
	record->plan = plan - tracer->plans.plans;
	record->flags = thread->flags;
	if (copy.size)
		memcpy(record + 1, copy.buffer, copy.size);
	record->time = ktime_get_mono_fast_ns();
	ustack_record_end(session, &record->header, USTACK_RECORD_CALL, sizeof(*record), copy.size);
	this_cpu_inc(session->counters->events);
}

/* A return or late-input record, for the call that is under way. */
static void write_update(struct ustack_tracer *tracer, struct ustack_thread *thread, u16 type,
			 unsigned int when, long result)
{
	struct ustack_call_buffer *buffer = local_buffer(tracer);
	struct ustack_session *session = tracer->session;
	u64 time = ktime_get_mono_fast_ns();
	struct ustack_return_record *record;
	struct ustack_copy copy;

	guard(spinlock)(&buffer->lock);
	if (!READ_ONCE(session->enabled))
		return;

	copy = take_copy(tracer, thread, buffer, when, when == USTACK_STEP_SUCCESS ? result : 0);
	record = ustack_event_begin(session, sizeof(*record), copy.size);
	if (!record) {
		/* The call's later records are left out, so that it counts as one loss. */
		thread->plan = NULL;
		return;
	}
	record->time = time;
	record->result = result;
	record->tid = thread->tid;
	record->reserved = 0;
	if (copy.size)
		memcpy(record + 1, copy.buffer, copy.size);
	ustack_record_end(session, &record->header, type, sizeof(*record), copy.size);
}

/* Reads the inputs again, if some could not be read at entry. */
void ustack_write_late_input(struct ustack_tracer *tracer, struct ustack_thread *thread)
{
	if (!(thread->flags & USTACK_CALL_FAULT))
		return;
	thread->flags &= ~USTACK_CALL_FAULT;
	write_update(tracer, thread, USTACK_RECORD_LATE_INPUT, USTACK_STEP_RETRY, 0);
}

void ustack_write_return(struct ustack_tracer *tracer, struct ustack_thread *thread, long result)
{
	if (thread->plan)
		write_update(tracer, thread, USTACK_RECORD_RETURN,
			     IS_ERR_VALUE(result) ? USTACK_STEP_FAILURE : USTACK_STEP_SUCCESS,
			     result);
}

/* @info may be NULL. The kernel clears its padding, since the program gets it too. */
void ustack_write_signal(struct ustack_tracer *tracer, int signal,
			 const struct kernel_siginfo *info)
{
	struct ustack_session *session = tracer->session;
	size_t size = info ? sizeof(*info) : 0;
	struct ustack_signal_record *record;
	char comm[USTACK_COMM_SIZE];

	guard(preempt)();
	if (!READ_ONCE(session->enabled))
		return;

	record = ustack_event_begin(session, sizeof(*record), size);
	if (!record)
		return;
	record->time = ktime_get_mono_fast_ns();
	ustack_name_task(session, current, &record->pid, &record->tid, comm);
	record->signal = signal;
	record->info_size = size;
	if (info)
		memcpy(record + 1, info, size);
	ustack_record_end(session, &record->header, USTACK_RECORD_SIGNAL, sizeof(*record), size);
}

void ustack_write_thread_end(struct ustack_tracer *tracer)
{
	struct ustack_session *session = tracer->session;
	struct ustack_thread_end_record *record;
	char comm[USTACK_COMM_SIZE];

	guard(preempt)();
	if (!READ_ONCE(session->enabled))
		return;

	record = ustack_event_begin(session, sizeof(*record), 0);
	if (!record)
		return;
	record->time = ktime_get_mono_fast_ns();
	ustack_name_task(session, current, &record->pid, &record->tid, comm);
	record->status = current->exit_code;
	record->flags = READ_ONCE(current->signal->group_exec_task) ? USTACK_THREAD_SUPERSEDED : 0;
	ustack_record_end(session, &record->header, USTACK_RECORD_THREAD_END, sizeof(*record), 0);
}
