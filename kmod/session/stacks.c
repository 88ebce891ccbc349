// SPDX-License-Identifier: GPL-2.0-only
/* The stack, object and cgroup records. Every byte of each is written. */
#include <linux/pid_namespace.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "core/walk/frames.h"
#include "session/cgroups.h"
#include "session/files.h"
#include "session/functions.h"
#include "session/records.h"
#include "session/stacks.h"
#include "walk/walker.h"

static void write_cgroup(struct ustack_session *session, u64 id, const char *path, size_t size)
{
	struct ustack_cgroup_record *record = ustack_record_begin(session, sizeof(*record), size);

	if (!record)
		return;
	record->id = id;
	record->path_size = size;
	record->reserved = 0;
	memcpy(record + 1, path, size);
	ustack_record_end(session, &record->header, USTACK_RECORD_CGROUP, sizeof(*record), size);
	/* Pairs with ustack_cgroup_is_announced(). */
	smp_store_release(ustack_cgroup_slot(session, id), id);
}

/* Returns the id, since @task may have moved. A record that is lost is retried. May sleep. */
static noinline u64 announce_cgroup(struct ustack_session *session, struct task_struct *task)
{
	char *path __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	u64 id = path ? ustack_cgroup_path(task, path) : 0;

	if (id)
		write_cgroup(session, id, path, strlen(path));
	return id;
}

static bool write_object(struct ustack_session *session, const struct ustack_image *image,
			 u32 flags)
{
	size_t segments_size = image->nr_segments * sizeof(*image->segments);
	size_t extra = segments_size + image->path_size;
	struct ustack_object_record *record = ustack_record_begin(session, sizeof(*record), extra);
	void *tail = record + 1;

	if (!record)
		return false;
	record->id = image->id;
	record->kind = image->kind;
	record->nr_segments = image->nr_segments;
	record->path_size = image->path_size;
	record->build_id_size = image->build_id_size;
	record->flags = flags;
	record->reserved = 0;
	record->elf_offset = ustack_image_object(image)->origin;
	memcpy_and_pad(record->build_id, sizeof(record->build_id), image->build_id,
		       image->build_id_size, 0);
	memcpy(tail, image->segments, segments_size);
	memcpy(tail + segments_size, image->path, image->path_size);
	ustack_record_end(session, &record->header, USTACK_RECORD_OBJECT, sizeof(*record), extra);
	return true;
}

static bool find_frame_in(const struct ustack_stacktrace *trace, const struct ustack_image *image,
			  struct ustack_frame *frame)
{
	for (unsigned int i = 0; i < trace->nr; i++) {
		*frame = ustack_unpack_frame(ustack_trace_walk(trace), i);
		if (frame->object == image->id)
			return true;
	}
	return false;
}

/* An image counts as announced only once it is in the ring, so a lost one is retried. */
static noinline bool announce_image(struct ustack_session *session, struct task_struct *task,
				    const struct ustack_stacktrace *trace,
				    const struct ustack_image *image)
{
	struct ustack_frame frame;
	bool held;

	if (!find_frame_in(trace, image, &frame))
		return true;
	held = session->files && ustack_files_hold(session->files, task, trace, &frame);
	if (!write_object(session, image, held ? USTACK_OBJECT_HELD : 0)) {
		if (held)
			ustack_files_release(session->files, image->id, false);
		return false;
	}
	/* Pairs with announce_images(). */
	smp_store_release(&session->announced[image->id % USTACK_ANNOUNCED_IMAGES], image->id);
	if (held)
		ustack_ring_flush(&session->ring);
	return true;
}

static bool announce_images(struct ustack_session *session, struct task_struct *task,
			    const struct ustack_stacktrace *trace)
{
	bool any_missed = session->files && ustack_files_dropped(session->files);
	const struct ustack_image *const *image = trace->images;

	for (unsigned long left = trace->nr_images; left; left--, image++) {
		u32 id = (*image)->id;

		/* Pairs with announce_image(): our stack will lie behind that record. */
		if (likely(smp_load_acquire(&session->announced[id % USTACK_ANNOUNCED_IMAGES]) == id &&
			   !(any_missed && ustack_files_want_again(session->files, id))))
			continue;
		if (!announce_image(session, task, trace, *image))
			return false;
	}
	return true;
}

/* A thread that calls execve takes over its leader's start time, so that is constant. */
static void name_process(struct ustack_session *session, struct task_struct *task,
			 struct ustack_stack_record *record)
{
	struct task_struct *leader, *parent;

	record->process_start = 0;
	record->exec_id = READ_ONCE(task->self_exec_id);
	record->parent_pid = 0;
	record->parent_start = 0;

	guard(rcu)();
	if (!pid_alive(task))
		return;
	leader = READ_ONCE(task->group_leader);
	record->process_start = leader->start_time;
	if (!(READ_ONCE(leader->flags) & PF_FORKNOEXEC))
		return;
	parent = rcu_dereference(task->real_parent);
	if (READ_ONCE(parent->self_exec_id) == record->exec_id) {
		record->parent_pid = task_tgid_nr_ns(parent, session->pid_ns);
		record->parent_start = READ_ONCE(parent->group_leader)->start_time;
	}
}

/* How many bases go with the frames of @trace, or 0 if these take less room unpacked. */
static unsigned int bases_to_write(const struct ustack_session *session,
				   const struct ustack_stacktrace *trace)
{
	unsigned int nr;

	if (!trace->nr || !(session->flags & USTACK_SETUP_PACKED))
		return 0;
	nr = ustack_trace_walk(trace)->nr_bases;
	return nr * sizeof(struct ustack_base) + trace->nr * sizeof(struct ustack_packed_frame) <
	       trace->nr * sizeof(struct ustack_frame) ? nr : 0;
}

static void write_frames(void *to, const struct ustack_stacktrace *trace, unsigned int nr_bases)
{
	const struct ustack_walk *walk = ustack_trace_walk(trace);
	struct ustack_frame *frames = to;

	if (nr_bases) {
		to = ustack_copy_words(to, walk->frames, trace->nr * sizeof(*walk->frames));
		ustack_copy_words(to, walk->bases, nr_bases * sizeof(*walk->bases));
		return;
	}
	for (unsigned int i = 0; i < trace->nr; i++)
		frames[i] = ustack_unpack_frame(walk, i);
}

/* Process context. Returns 0, or -ENOSPC if the stack was counted as lost. */
int ustack_write_stack(struct ustack_session *session, struct task_struct *task,
		       const struct ustack_stacktrace *trace, u64 cookie)
{
	unsigned int nr_bases = bases_to_write(session, trace);
	size_t frame_size = nr_bases ? sizeof(struct ustack_packed_frame) :
				       sizeof(struct ustack_frame);
	size_t extra = trace->nr * frame_size + nr_bases * sizeof(struct ustack_base);
	struct ustack_stack_record *record = NULL;
	int interpreted = USTACK_INTERPRETED_NONE;
	u64 cgroup = ustack_cgroup_id(session, task);

	if (cgroup && !ustack_cgroup_is_announced(session, cgroup))
		cgroup = announce_cgroup(session, task);
	if (trace->nr && unlikely(trace->walker->interpreted))
		interpreted = ustack_write_interpreted(session, task, trace, cookie);
	if (interpreted >= 0 && announce_images(session, task, trace))
		record = ustack_record_begin(session, sizeof(*record), extra);
	if (!record) {
		pr_debug("ring full: lost a stack of thread %d\n", task->pid);
		this_cpu_inc(session->counters->lost_stacks);
		atomic64_inc(&session->unreported_stacks);
		return -ENOSPC;
	}
	record->time = trace->time;
	record->cookie = cookie;
	record->cpu_time = READ_ONCE(task->se.sum_exec_runtime);
	record->cpu = task_cpu(task);
	record->nr_frames = trace->nr;
	record->frame_size = frame_size;
	record->end = trace->end;
	record->interpreted = interpreted;
	name_process(session, task, record);
	record->uid = __kuid_val(task_cred_xxx(task, euid));
	record->cgroup = cgroup;
	ustack_name_task(session, task, &record->pid, &record->tid, record->comm);
	if (trace->nr)
		write_frames(record + 1, trace, nr_bases);
	ustack_record_end(session, &record->header,
			  nr_bases ? USTACK_RECORD_PACKED_STACK : USTACK_RECORD_STACK,
			  sizeof(*record), extra);
	this_cpu_inc(session->counters->stacks);
	return 0;
}
