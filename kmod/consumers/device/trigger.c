// SPDX-License-Identifier: GPL-2.0-only
/*
 * Perf events that request stacks for a session.
 *
 * Kernel counters skip the validation in perf_event_open(), so the attributes
 * are built here from a few checked fields. Of the dynamic PMUs, only those of
 * processor cores are let in: the kprobe and uprobe ones reread a user pointer
 * at each fork, which would make the traced program's fork fail. Probes defined
 * in tracefs work as tracepoints.
 */
#include <linux/cgroup.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/trace_events.h>
#include <asm/irq_regs.h>

#include "arch/arch.h"
#include "base/cpu_counter.h"
#include "base/kernel_frames.h"
#include "compat/compat.h"
#include "compat/perf.h"
#include "consumers/device/allocations.h"
#include "consumers/device/trigger.h"
#include "consumers/device/wakeups.h"
#include "session/access.h"
#include "session/records.h"

#define TRIGGER_FLAGS	(USTACK_TRIGGER_FREQUENCY | USTACK_TRIGGER_INHERIT | \
			 USTACK_TRIGGER_ON_EXEC | USTACK_TRIGGER_EXCLUDE_USER | \
			 USTACK_TRIGGER_EXCLUDE_KERNEL | USTACK_TRIGGER_CGROUP | \
			 USTACK_TRIGGER_ONLY_BLOCKED | USTACK_TRIGGER_WAKEUPS)

/* Shared by a perf event and all that inherit from it. */
struct trigger {
	struct list_head link;
	struct ustack_session *session;
	struct ustack_trigger request;
	struct perf_event *event;		/* on a task */
	struct ustack_cpu_counter on_cpu;	/* or else this */
	struct cgroup *cgroup;
	bool on_system_calls;
};

static bool in_cgroup(struct cgroup *cgroup)
{
	guard(rcu)();
	return task_under_cgroup_hierarchy(current, cgroup);
}

/* @kind is TRACE_EVENT_FL_KPROBE or TRACE_EVENT_FL_UPROBE. */
static bool is_probe(const struct perf_event *event, int kind)
{
	return event->tp_event && event->tp_event->flags & kind;
}

/* Testing for lockdown logs, so a tracepoint that may be in the scheduler uses the last result. */
static bool kernel_is_hidden(struct ustack_session *session, struct pt_regs *regs)
{
	if (irqs_disabled() && !in_nmi() && regs != get_irq_regs())
		return READ_ONCE(session->kernel_hidden);
	return ustack_kernel_is_hidden(&session->kernel_hidden);
}

static noinline void write_with_kernel_frames(struct ustack_session *session,
					      struct ustack_event *event, struct pt_regs *regs,
					      bool at_kprobe)
{
	struct ustack_kernel_stack stack __uninitialized;

	if (kernel_is_hidden(session, regs)) {
		stack.nr = 0;
		stack.cut = true;
	} else {
		ustack_kernel_stack_save(&stack, regs, at_kprobe);
	}
	event->kernel_frames = stack.frames;
	event->nr_kernel_frames = stack.nr;
	if (stack.cut)
		event->flags |= USTACK_EVENT_KERNEL_CUT;
	ustack_write_event(session, event);
}

/* Any context, with preemption off. */
static void fire(struct perf_event *perf, struct perf_sample_data *data, struct pt_regs *regs)
{
	const struct trigger *trigger = perf->overflow_handler_context;
	struct task_struct *watched = READ_ONCE(perf->ctx->task);
	struct ustack_session *session = trigger->session;
	struct ustack_event event = { .period = data->period, .tag = trigger->request.tag };

	/* Wake-up tracepoints also fire a task's events in whoever wakes it. */
	if (!READ_ONCE(session->enabled) || (watched && watched != current))
		return;
	if (trigger->cgroup && !in_cgroup(trigger->cgroup))
		return;
	if (session->flags & USTACK_SETUP_VERIFY && !ustack_access_follows_current(session))
		return;
	if (trigger->request.allocator) {
		if (is_probe(perf, TRACE_EVENT_FL_UPROBE))
			ustack_allocator_hit(session, &trigger->request, regs);
		return;
	}

	if (user_mode(regs))
		event.flags |= USTACK_EVENT_USER_MODE;
	if (current->flags & (PF_KTHREAD | PF_USER_WORKER))
		event.flags |= USTACK_EVENT_KERNEL_THREAD;
	if (ustack_interrupted_guest())
		event.flags |= USTACK_EVENT_GUEST;
	if (!task_is_running(current)) {
		event.flags |= USTACK_EVENT_BLOCKED;
		if (trigger->request.flags & USTACK_TRIGGER_WAKEUPS)
			ustack_wakeups_watch(session, current);
	} else if (trigger->request.flags & USTACK_TRIGGER_ONLY_BLOCKED) {
		return;
	}
	if (ustack_perf_is_throttled(perf))
		this_cpu_inc(session->counters->throttled);

	if (!ustack_session_request(session, &event.cookie,
				    user_mode(regs) || READ_ONCE(trigger->on_system_calls)))
		event.flags |= USTACK_EVENT_REFUSED;

	if (session->flags & USTACK_SETUP_KERNEL_FRAMES && !user_mode(regs))
		write_with_kernel_frames(session, &event, regs, is_probe(perf, TRACE_EVENT_FL_KPROBE));
	else
		ustack_write_event(session, &event);
}

/*
 * perf gives a generic event with a PMU's type in its config only to a core PMU.
 * Asking that way first keeps a raw event from reaching any other.
 */
static int check_core_pmu(u32 type)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = (u64)type << PERF_PMU_TYPE_SHIFT | PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	int err;

	if (IS_ERR(event))
		return PTR_ERR(event) == -ENOENT ? -EINVAL : PTR_ERR(event);
	/* If no PMU has that type, perf offers the event to all. */
	err = event->pmu->type == type ? 0 : -EINVAL;
	perf_event_release_kernel(event);
	return err;
}

static int check_pmu(const struct ustack_trigger *request)
{
	if (ustack_arch_samples_late(request))
		return -ETIME;
	if (!request->pmu)
		return 0;
	if (request->type == PERF_TYPE_SOFTWARE || request->type == PERF_TYPE_TRACEPOINT ||
	    (request->type != PERF_TYPE_RAW && request->config & ~PERF_HW_EVENT_MASK))
		return -EINVAL;
	return check_core_pmu(request->pmu);
}

static int check_allocator(const struct ustack_trigger *request)
{
	if (request->reserved2 || request->allocator > USTACK_ALLOCATOR_RETURN)
		return -EINVAL;
	if (!request->allocator)
		return 0;
	if (request->type != PERF_TYPE_TRACEPOINT || request->tid == -1 || request->cpu != -1 ||
	    request->flags & ~(USTACK_TRIGGER_INHERIT | USTACK_TRIGGER_ON_EXEC) ||
	    request->period > U32_MAX)
		return -EINVAL;
	/* An event's period can be the value of one of the task's registers. */
	return capable(CAP_SYS_PTRACE) ? 0 : -EPERM;
}

static int check_request(const struct ustack_trigger *request)
{
	const u32 per_task = USTACK_TRIGGER_INHERIT | USTACK_TRIGGER_ON_EXEC;

	if (request->flags & ~TRIGGER_FLAGS || request->type > PERF_TYPE_RAW || request->reserved)
		return -EINVAL;
	if (!request->period || request->period > S64_MAX)
		return -EINVAL;
	if (request->flags & USTACK_TRIGGER_FREQUENCY && request->period > USTACK_MAX_FREQUENCY)
		return -EINVAL;
	if (request->tid < -1 || request->cpu < -1 || request->cpu >= (int)nr_cpu_ids)
		return -EINVAL;
	if (request->tid == -1 && (request->cpu == -1 || request->flags & per_task))
		return -EINVAL;
	if (request->flags & USTACK_TRIGGER_EXCLUDE_KERNEL)
		return 0;
	return ustack_perf_allow_kernel();
}

/* raw_syscalls events are user actions, though user_mode() is false for their registers. */
static bool is_on_system_calls(const struct perf_event *event)
{
	return event->tp_event && !strcmp(event->tp_event->class->system, "raw_syscalls");
}

static struct perf_event *create_event(struct trigger *trigger, struct task_struct *task)
{
	const struct ustack_trigger *request = &trigger->request;
	u64 period = request->allocator ? 1 : request->period;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = request->type,
		.config = request->config,
		.sample_period = period,
		.freq = !!(request->flags & USTACK_TRIGGER_FREQUENCY),
		.inherit = !!(request->flags & USTACK_TRIGGER_INHERIT),
		.disabled = !!(request->flags & USTACK_TRIGGER_ON_EXEC),
		.enable_on_exec = !!(request->flags & USTACK_TRIGGER_ON_EXEC),
		.exclude_user = !!(request->flags & USTACK_TRIGGER_EXCLUDE_USER),
		.exclude_kernel = !!(request->flags & USTACK_TRIGGER_EXCLUDE_KERNEL),
		/* One overflow for each hit, also where a hit counts for many. */
		.sample_type = period == 1 ? PERF_SAMPLE_PERIOD : 0,
	};
	struct perf_event *event;

	if (attr.inherit && request->type == PERF_TYPE_TRACEPOINT) {
		int err = ustack_perf_keep_with_task(&trigger->session->pinner, &attr, fire);

		if (err)
			return ERR_PTR(err);
	}

	if (request->pmu && request->type == PERF_TYPE_RAW)
		attr.type = request->pmu;
	else
		attr.config |= (u64)request->pmu << PERF_PMU_TYPE_SHIFT;

	event = perf_event_create_kernel_counter(&attr, request->cpu, task, fire, trigger);
	if (IS_ERR(event))
		return event;
	if (event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT) {
		/* It can count but never overflows, so fire() is not running. */
		perf_event_release_kernel(event);
		return ERR_PTR(-EOPNOTSUPP);
	}
	if (request->allocator && !is_probe(event, TRACE_EVENT_FL_UPROBE)) {
		perf_event_release_kernel(event);
		/* Another CPU may still be in fire(). */
		synchronize_rcu();
		return ERR_PTR(-EINVAL);
	}
	WRITE_ONCE(trigger->on_system_calls, is_on_system_calls(event));
	return event;
}

static struct perf_event *create_cpu_event(struct ustack_cpu_counter *on_cpu)
{
	return create_event(container_of(on_cpu, struct trigger, on_cpu), NULL);
}

static int watch_cpu(struct trigger *trigger)
{
	/* Holding a task needs an access check, and a CPU names no task to check. */
	if (trigger->session->flags & USTACK_SETUP_VERIFY)
		return -EINVAL;
	trigger->on_cpu.cpu = trigger->request.cpu;
	trigger->on_cpu.create = create_cpu_event;
	return ustack_cpu_counter_open(&trigger->on_cpu);
}

static int watch_task(struct trigger *trigger, struct task_struct *task)
{
	struct ustack_session *session = trigger->session;
	bool verify = session->flags & USTACK_SETUP_VERIFY;
	int err = verify ? ustack_access_begin_attach(session, task) : 0;

	if (err)
		return err;
	if (verify)
		err = ustack_access_follow(session, task,
					   trigger->request.flags & USTACK_TRIGGER_INHERIT);
	trigger->event = err ? ERR_PTR(err) : create_event(trigger, task);
	if (verify)
		ustack_access_end_attach(task);
	return PTR_ERR_OR_ZERO(trigger->event);
}

static void free_trigger(struct trigger *trigger)
{
	if (trigger->cgroup)
		cgroup_put(trigger->cgroup);
	kfree(trigger);
}

static int start_trigger(struct trigger *trigger, const struct ustack_trigger *request)
{
	struct task_struct *task;
	int err;

	if (request->flags & USTACK_TRIGGER_CGROUP) {
		struct cgroup *cgroup = ustack_cgroup_get(request->cgroup_fd);

		if (IS_ERR(cgroup))
			return PTR_ERR(cgroup);
		trigger->cgroup = cgroup;
	}
	if (request->tid == -1)
		return watch_cpu(trigger);

	task = ustack_session_find_task(trigger->session, request->tid);
	if (!task)
		return -ESRCH;
	err = watch_task(trigger, task);
	put_task_struct(task);
	return err;
}

int ustack_trigger_add(struct ustack_session *session, const struct ustack_trigger *request)
{
	struct trigger *trigger;
	int err = check_request(request) ?: check_allocator(request) ?: check_pmu(request);

	if (err)
		return err;

	guard(mutex)(&session->triggers_lock);
	if (session->nr_triggers == USTACK_MAX_TRIGGERS)
		return -EMFILE;
	if (request->allocator)
		err = ustack_allocations_start(session);
	else if (request->flags & USTACK_TRIGGER_WAKEUPS)
		err = ustack_wakeups_start(session);
	if (err)
		return err;
	trigger = kzalloc(sizeof(*trigger), GFP_KERNEL_ACCOUNT);
	if (!trigger)
		return -ENOMEM;
	trigger->session = session;
	trigger->request = *request;

	err = start_trigger(trigger, request);
	if (err) {
		free_trigger(trigger);
		return err;
	}
	list_add(&trigger->link, &session->triggers);
	session->nr_triggers++;
	return 0;
}

void ustack_triggers_destroy(struct ustack_session *session)
{
	struct trigger *trigger, *next;

	list_for_each_entry(trigger, &session->triggers, link) {
		if (trigger->event)
			perf_event_release_kernel(trigger->event);
		ustack_cpu_counter_close(&trigger->on_cpu);
	}
	/* Another CPU may still be in fire(). */
	if (session->nr_triggers)
		synchronize_rcu_expedited();
	ustack_perf_pinner_stop(&session->pinner);
	ustack_wakeups_stop(session);
	ustack_allocations_stop(session);
	list_for_each_entry_safe(trigger, next, &session->triggers, link)
		free_trigger(trigger);
}
