// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps the PMU's samples until their user stacks arrive.
 *
 * By task-work time the event that took a sample may be freed, lent to another
 * task or on another CPU, and a perf buffer takes writes from one CPU only. So
 * a sample belongs to a stream: all the events, one for each CPU and task, that
 * one process opened with the same attributes. It is written through whichever
 * of them is running where the stack arrives, with its own time and CPU.
 */
#include <linux/hash.h>
#include <linux/refcount.h>
#include <linux/slab.h>

#include "base/kernel_frames.h"
#include "base/sysfs.h"
#include "compat/backports.h"
#include "compat/perf.h"
#include "compat/perf_lost.h"
#include "consumers/perf/stream.h"

/* A quarter of a second in one system call, at perf's default rate. */
#define KERNEL_SAMPLES	1024
/* A sample of user code is answered on the way back from its interrupt. */
#define USER_SAMPLES	64
/* A record has a 16-bit size, of which a group's counts may take 16 KiB. */
#define MAX_CHAIN	4096
/* One before the kernel's frames, and one before the user's. */
#define CONTEXT_MARKS	2

struct sample {
	struct list_head link;
	u64 cookie;
	u64 event_id;
	u64 time;
	u64 period;
	u32 cpu;
	struct pt_regs regs;
	struct ustack_kernel_stack kernel;
};

/* Serves the tasks that hash to it. There are as many as CPUs, to keep contention low. */
struct shard {
	raw_spinlock_t lock;		/* for all of this */
	struct list_head waiting;	/* oldest first */
	struct list_head unused;
	struct perf_callchain_entry *chain;
	/* The latest answer. */
	u64 cookie;
	unsigned int nr_addresses;
	bool complete;
	u64 *addresses;
	u64 cost;			/* of that answer in nanoseconds; 0 once it is reported */
	struct sample overflow;		/* for a sample that cannot wait */
	struct sample samples[];
};

struct stream {
	struct list_head link;		/* under streams_lock */
	refcount_t events;
	struct pid *opener;
	struct perf_event_attr attr;
	struct ustack_work work;
	atomic_long_t unreported;	/* lost samples that perf has not been told of */
	bool kernel_hidden;		/* by lockdown */
	unsigned int nr_shards;
	struct shard *shards[];
};

static DEFINE_MUTEX(streams_lock);
static LIST_HEAD(streams);
/* Of perf_event.active_entry; used with interrupts off. */
static DEFINE_PER_CPU(struct list_head, running_events);

static u64 original_id(const struct perf_event *event)
{
	return (event->parent ?: event)->id;
}

static struct shard *shard_of_current(const struct stream *stream)
{
	return stream->shards[reciprocal_scale(hash_ptr(current, 32), stream->nr_shards)];
}

static void build_chain(struct shard *shard, const struct sample *sample, unsigned int room,
			unsigned int nr_user)
{
	unsigned int nr_kernel = min(sample->kernel.nr, room);
	u64 *next = shard->chain->ip;

	if (nr_kernel)
		*next++ = PERF_CONTEXT_KERNEL;
	for (unsigned int i = 0; i < nr_kernel; i++)
		*next++ = sample->kernel.frames[i];

	nr_user = min(nr_user, room - nr_kernel);
	if (nr_user)
		*next++ = PERF_CONTEXT_USER;
	memcpy(next, shard->addresses, nr_user * sizeof(*next));
	shard->chain->nr = next + nr_user - shard->chain->ip;
}

/* Whether perf report would add frames: from a stack copy, or on arm64 from the link register. */
bool ustack_tool_would_unwind(const struct perf_event_attr *attr)
{
	const unsigned int link_register = 30;

	return attr->sample_type & PERF_SAMPLE_STACK_USER ||
	       (IS_ENABLED(CONFIG_ARM64) && attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
		attr->sample_regs_user == BIT_ULL(link_register));
}

/* As for a kernel thread, so that the tool adds no frames of its own to the chain. */
static void leave_out_user_state(struct perf_sample_data *data, u64 sample_type)
{
	const u64 fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

	data->regs_user = (struct perf_regs){ .abi = PERF_SAMPLE_REGS_ABI_NONE };
	data->stack_user_size = 0;
	ustack_perf_fields_given(data, fields, hweight64(sample_type & fields));
}

/* The sample still says that it was taken in the kernel. */
static void leave_out_kernel_state(struct perf_sample_data *data, struct pt_regs *regs,
				   u64 sample_type)
{
	ustack_perf_blank_kernel_registers(regs);
	data->ip = 0;
	data->regs_intr = (struct perf_regs){ .abi = PERF_SAMPLE_REGS_ABI_NONE };
	ustack_perf_fields_given(data, PERF_SAMPLE_IP | PERF_SAMPLE_REGS_INTR,
				 !!(sample_type & PERF_SAMPLE_REGS_INTR));
}

/* A sample is lost when no event is running, so the next that runs has to report it. */
static void report_losses(struct perf_event *event)
{
	struct stream *stream = event->pmu_private;

	if (atomic_long_read(&stream->unreported))
		ustack_perf_report_lost(event, atomic_long_xchg(&stream->unreported, 0));
}

/* Always gives perf a chain, or it would guess one from frame pointers. */
static void output(struct perf_event *event, struct shard *shard, struct sample *sample,
		   unsigned int nr_user)
{
	const struct stream *stream = event->pmu_private;
	struct perf_sample_data data;

	lockdep_assert_held(&shard->lock);
	perf_sample_data_init(&data, 0, sample->period);
	data.time = sample->time;
	data.cpu_entry.cpu = sample->cpu;
	data.cpu_entry.reserved = 0;
	data.sample_flags |= PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
		build_chain(shard, sample, stream->work.max_depth, nr_user);
		data.callchain = shard->chain;
		ustack_perf_fields_given(&data, PERF_SAMPLE_CALLCHAIN, 1 + shard->chain->nr);
	}
	if (ustack_tool_would_unwind(&event->attr))
		leave_out_user_state(&data, event->attr.sample_type);
	if (READ_ONCE(stream->kernel_hidden) && !user_mode(&sample->regs))
		leave_out_kernel_state(&data, &sample->regs, event->attr.sample_type);
	report_losses(event);
	READ_ONCE(event->overflow_handler)(event, &data, &sample->regs);
}

static void output_with_answer(struct perf_event *event, struct shard *shard, struct sample *sample)
{
	const struct stream *stream = event->pmu_private;

	output(event, shard, sample, shard->nr_addresses);
	if (shard->complete && sample->kernel.nr + shard->nr_addresses <= stream->work.max_depth)
		ustack_stat(perf_complete);
	else
		ustack_stat(perf_incomplete);
}

/* Prefers the event that took the sample, since a tool may open two alike. */
static struct perf_event *find_running(const struct stream *stream, u64 id)
{
	struct perf_event *event, *found = NULL;

	list_for_each_entry(event, this_cpu_ptr(&running_events), active_entry) {
		if (event->pmu_private != stream)
			continue;
		if (original_id(event) == id)
			return event;
		found = event;
	}
	return found;
}

static struct sample *find_waiting(struct shard *shard, u64 cookie)
{
	struct sample *sample;

	list_for_each_entry(sample, &shard->waiting, link) {
		if (sample->cookie == cookie)
			return sample;
	}
	return NULL;
}

static void keep_answer(struct shard *shard, const struct ustack_stacktrace *trace, u64 cookie)
{
	unsigned int nr = 0;

	/* A program can put anything on its stack, perf's context marks too. */
	for (; nr < trace->nr && trace->frames[nr].address < PERF_CONTEXT_MAX; nr++)
		shard->addresses[nr] = trace->frames[nr].address;
	shard->nr_addresses = nr;
	shard->complete = trace->end == USTACK_END_COMPLETE;
	shard->cookie = cookie;
}

/* One sample at a time, to keep interrupts off only briefly. False if none was left. */
static bool answer_one(struct stream *stream, const struct ustack_stacktrace *trace, u64 cookie)
{
	struct shard *shard = shard_of_current(stream);
	struct perf_event *event;
	struct sample *sample;

	guard(raw_spinlock_irqsave)(&shard->lock);
	if (shard->cookie != cookie)
		keep_answer(shard, trace, cookie);
	sample = find_waiting(shard, cookie);
	if (!sample) {
		shard->cost = ktime_get_mono_fast_ns() - trace->time;
		return false;
	}

	event = find_running(stream, sample->event_id);
	if (event) {
		output_with_answer(event, shard, sample);
	} else {
		ustack_stat(perf_lost);
		atomic_long_inc(&stream->unreported);
	}
	list_move(&sample->link, &shard->unused);
	return true;
}

static void answer(struct ustack_work *work, const struct ustack_stacktrace *trace, u64 cookie)
{
	while (answer_one(container_of(work, struct stream, work), trace, cookie))
		cond_resched();
}

static bool wants_user_stack(const struct perf_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
	       !event->attr.exclude_callchain_user && current->mm &&
	       !(current->flags & (PF_KTHREAD | PF_USER_WORKER));
}

/* False if the sample has to do without a user stack. */
static bool ask_for_stack(struct perf_event *event, struct shard *shard, struct sample *sample)
{
	struct stream *stream = event->pmu_private;
	int ret;

	/* In exit, a task's own events are gone before its task work runs. */
	if (sample == &shard->overflow ||
	    (current->flags & PF_EXITING && event->attach_state & PERF_ATTACH_TASK))
		return false;
	ret = ustack_deferred_request(&stream->work, &sample->cookie);
	if (ret < 0)
		return false;

	if (sample->cookie == shard->cookie) {
		/* The timer has interrupted the task work just after it answered this cookie. */
		output_with_answer(event, shard, sample);
		return true;
	}
	/* This cookie was answered already, and another task's stack has replaced it. */
	if (ret && !find_waiting(shard, sample->cookie))
		return false;
	list_move_tail(&sample->link, &shard->waiting);
	return true;
}

/* Takes a sample. Returns the last stack's cost in nanoseconds, as an estimate of this one's. */
u64 ustack_stream_sample(struct perf_event *event, struct pt_regs *regs, u64 period)
{
	struct stream *stream = event->pmu_private;
	bool show_kernel = !user_mode(regs) && !ustack_kernel_is_hidden(&stream->kernel_hidden);
	struct shard *shard = shard_of_current(stream);
	struct sample *sample;
	u64 cost;

	guard(raw_spinlock)(&shard->lock);
	cost = shard->cost;
	shard->cost = 0;
	sample = list_first_entry_or_null(&shard->unused, struct sample, link) ?: &shard->overflow;
	sample->event_id = original_id(event);
	sample->time = event->clock();
	sample->period = period;
	sample->cpu = smp_processor_id();
	sample->regs = *regs;
	sample->kernel.nr = 0;
	/* perf marks a guest's sample and finds its PC, but only during the interrupt. */
	if (ustack_interrupted_guest()) {
		output(event, shard, sample, 0);
		return cost;
	}
	if (show_kernel && event->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
	    !event->attr.exclude_callchain_kernel)
		ustack_kernel_stack_save(&sample->kernel, regs, false);

	if (wants_user_stack(event)) {
		if (ask_for_stack(event, shard, sample))
			return cost;
		ustack_stat(perf_without_stack);
	}
	output(event, shard, sample, 0);
	return cost;
}

void ustack_stream_schedule_in(struct perf_event *event)
{
	list_add(&event->active_entry, this_cpu_ptr(&running_events));
	report_losses(event);
}

void ustack_stream_schedule_out(struct perf_event *event)
{
	report_losses(event);
	list_del(&event->active_entry);
}

static struct shard *create_shard(unsigned int nr_samples, unsigned int depth)
{
	struct shard *shard;
	size_t head = struct_size(shard, samples, nr_samples);

	shard = kvzalloc(head + depth * sizeof(u64) +
			 struct_size(shard->chain, ip, depth + CONTEXT_MARKS), GFP_KERNEL_ACCOUNT);
	if (!shard)
		return NULL;
	shard->addresses = (void *)shard + head;
	shard->chain = (void *)(shard->addresses + depth);
	raw_spin_lock_init(&shard->lock);
	INIT_LIST_HEAD(&shard->waiting);
	INIT_LIST_HEAD(&shard->unused);
	for (unsigned int i = 0; i < nr_samples; i++)
		list_add_tail(&shard->samples[i].link, &shard->unused);
	return shard;
}

static void free_stream(struct stream *stream)
{
	for (unsigned int i = 0; i < stream->nr_shards; i++) {
		struct list_head *link;

		list_for_each(link, &stream->shards[i]->waiting)
			ustack_stat(perf_lost);
		kvfree(stream->shards[i]);
	}
	put_pid(stream->opener);
	kfree(stream);
}

static struct stream *create_stream(const struct perf_event_attr *attr, u32 sources)
{
	unsigned int nr_samples = attr->exclude_kernel ? USER_SAMPLES : KERNEL_SAMPLES;
	unsigned int nr_shards = num_online_cpus();
	struct stream *stream;
	int err = -ENOMEM;

	stream = kzalloc(struct_size(stream, shards, nr_shards), GFP_KERNEL_ACCOUNT);
	if (!stream)
		return ERR_PTR(-ENOMEM);
	refcount_set(&stream->events, 1);
	stream->opener = get_pid(task_tgid(current));
	stream->attr = *attr;
	stream->work.sources = sources;
	stream->work.max_depth = clamp_t(u32, attr->sample_max_stack, 1, MAX_CHAIN);

	while (stream->nr_shards < nr_shards) {
		struct shard *shard = create_shard(nr_samples, stream->work.max_depth);

		if (!shard)
			break;
		stream->shards[stream->nr_shards++] = shard;
	}
	if (stream->nr_shards == nr_shards)
		err = ustack_deferred_init(&stream->work, answer);
	if (err) {
		free_stream(stream);
		return ERR_PTR(err);
	}
	list_add(&stream->link, &streams);
	return stream;
}

static struct stream *get_stream(const struct perf_event_attr *attr, u32 sources)
{
	struct stream *stream;

	guard(mutex)(&streams_lock);
	list_for_each_entry(stream, &streams, link) {
		if (stream->opener == task_tgid(current) &&
		    !memcmp(&stream->attr, attr, sizeof(*attr))) {
			refcount_inc(&stream->events);
			return stream;
		}
	}
	return create_stream(attr, sources);
}

int ustack_stream_join(struct perf_event *event, u32 sources)
{
	struct stream *stream;

	if (event->parent) {
		stream = event->parent->pmu_private;
		refcount_inc(&stream->events);
	} else {
		stream = get_stream(&event->attr, sources);
		if (IS_ERR(stream))
			return PTR_ERR(stream);
	}
	event->pmu_private = stream;
	return 0;
}

void ustack_stream_leave(struct perf_event *event)
{
	struct stream *stream = event->pmu_private;

	if (!refcount_dec_and_mutex_lock(&stream->events, &streams_lock))
		return;
	list_del(&stream->link);
	mutex_unlock(&streams_lock);

	ustack_deferred_cancel(&stream->work);
	free_stream(stream);
}

void ustack_streams_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_LIST_HEAD(per_cpu_ptr(&running_events, cpu));
}
