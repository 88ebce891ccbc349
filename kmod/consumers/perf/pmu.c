// SPDX-License-Identifier: GPL-2.0-only
/*
 * The perf PMU "ustack": a CPU clock whose samples have whole user call chains.
 *
 * This file is the clock. stream.c holds samples until their stacks arrive.
 */
#include <linux/capability.h>
#include <linux/module.h>
#include <linux/sched/clock.h>
#include <asm/irq_regs.h>

#include "base/kernel_frames.h"
#include "base/sysfs.h"
#include "compat/compat.h"
#include "compat/perf.h"
#include "consumers/perf/pmu.h"
#include "consumers/perf/stream.h"

#define MIN_PERIOD_NS	(10 * NSEC_PER_USEC)
/* perf cannot throttle these samples, so the next comes no sooner than this many times its cost. */
#define BACKOFF_FACTOR	3
/* A call chain cannot mark a frame as guessed, so frame pointers must be asked for. */
#define WITH_FRAME_POINTERS	BIT_ULL(0)
/* These exist only during the interrupt, and samples are written later. */
#define UNSUPPORTED_SAMPLES	(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX)

static u64 period_of(const struct perf_event *event)
{
	return max_t(u64, event->hw.sample_period, MIN_PERIOD_NS);
}

static void read_clock(struct perf_event *event)
{
	u64 now = local_clock();

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static bool is_excluded(const struct perf_event *event, struct pt_regs *regs)
{
	if (ustack_interrupted_guest()) {
		ustack_stat(perf_in_guest);
		return event->attr.exclude_guest;
	}
	if (event->attr.exclude_host)
		return true;
	if (event->attr.exclude_idle && is_idle_task(current))
		return true;
	return user_mode(regs) ? event->attr.exclude_user : event->attr.exclude_kernel;
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct perf_event *event = container_of(timer, struct perf_event, hw.hrtimer);
	struct pt_regs *regs = get_irq_regs();
	u64 period = period_of(event);
	ktime_t start = ktime_get(), now;
	u64 cost = 0;

	if (event->hw.state & PERF_HES_STOPPED)
		return HRTIMER_NORESTART;

	read_clock(event);
	if (regs && !is_excluded(event, regs))
		cost = ustack_stream_sample(event, regs, period);

	now = ktime_get();
	cost += now - start;
	/* Capped, since the cost may include time in which a hypervisor did not run this CPU. */
	now += min_t(u64, BACKOFF_FACTOR * cost, NSEC_PER_MSEC);
	ustack_stat_add(perf_skipped, max_t(u64, hrtimer_forward(timer, now, period), 1) - 1);
	return HRTIMER_RESTART;
}

/* This and the next three run on the event's CPU, with interrupts off. */
static void start_clock(struct perf_event *event, int flags)
{
	struct hw_perf_event *hw = &event->hw;
	s64 left = local64_xchg(&hw->period_left, 0);

	hw->state = 0;
	local64_set(&hw->prev_count, local_clock());
	if (is_sampling_event(event))
		hrtimer_start(&hw->hrtimer, left > 0 ? left : period_of(event),
			      HRTIMER_MODE_REL_PINNED_HARD);
}

static void stop_clock(struct perf_event *event, int flags)
{
	struct hw_perf_event *hw = &event->hw;

	if (hw->state & PERF_HES_STOPPED)
		return;
	hw->state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	read_clock(event);
	/* Another event may throttle the group from NMI, where no timer's lock can be taken. */
	if (is_sampling_event(event) && !ustack_perf_is_throttled(event)) {
		/* A task that runs for less than a period at a time still gets its samples. */
		local64_set(&hw->period_left,
			    max_t(s64, hrtimer_get_remaining(&hw->hrtimer), MIN_PERIOD_NS));
		hrtimer_try_to_cancel(&hw->hrtimer);
	}
}

static int add_event(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (is_sampling_event(event))
		ustack_stream_schedule_in(event);
	if (flags & PERF_EF_START)
		start_clock(event, flags);
	perf_event_update_userpage(event);
	return 0;
}

static void del_event(struct perf_event *event, int flags)
{
	stop_clock(event, flags);
	if (is_sampling_event(event)) {
		hrtimer_try_to_cancel(&event->hw.hrtimer);	/* if throttling left it queued */
		ustack_stream_schedule_out(event);
	}
}

static void read_event(struct perf_event *event)
{
	if (!(event->hw.state & PERF_HES_STOPPED))
		read_clock(event);
}

static void destroy_event(struct perf_event *event)
{
	ustack_perf_leave_context(event);
	if (!is_sampling_event(event))
		return;
	hrtimer_cancel(&event->hw.hrtimer);
	ustack_stream_leave(event);
}

static int init_event(struct perf_event *event)
{
	u32 sources = USTACK_SOURCE_ALL & ~USTACK_SOURCE_FP;
	struct perf_event_attr *attr = &event->attr;
	int err;

	if (attr->type != event->pmu->type)
		return -ENOENT;
	/* A copy made by fork() was checked as the original, and must not fail. */
	if (!event->parent && !perfmon_capable())
		return -EACCES;
	if (attr->config & ~WITH_FRAME_POINTERS)
		return -EINVAL;
	if (attr->sample_type & UNSUPPORTED_SAMPLES || attr->sigtrap)
		return -EOPNOTSUPP;
	err = ustack_perf_prepare_context(event);
	if (err)
		return err;
	if (!is_sampling_event(event)) {
		event->destroy = destroy_event;
		return 0;
	}

	if (!USTACK_PERF_CAN_OMIT_USER_STATE && ustack_tool_would_unwind(attr))
		return -EOPNOTSUPP;
	/* A request for a stack copy, as from perf -g on s390x, gets the call chain instead. */
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		attr->exclude_callchain_user = 0;
	if (attr->config & WITH_FRAME_POINTERS)
		sources |= USTACK_SOURCE_FP;
	err = ustack_stream_join(event, sources);
	if (err)
		return err;
	ustack_hrtimer_setup(&event->hw.hrtimer, tick);
	event->destroy = destroy_event;

	/* A frequency is a fixed period of this clock, so perf need not adjust it. */
	if (attr->freq) {
		attr->sample_period = max_t(u64, div64_u64(NSEC_PER_SEC, attr->sample_freq), 1);
		attr->freq = 0;
		event->hw.sample_period = attr->sample_period;
		event->hw.last_period = attr->sample_period;
	}
	local64_set(&event->hw.period_left, period_of(event));
	return 0;
}

PMU_FORMAT_ATTR(fp, "config:0");

static struct attribute *format_attrs[] = { &format_attr_fp.attr, NULL };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group *attr_groups[] = { &format_group, NULL };

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_sw_context,
	.capabilities = PERF_PMU_CAP_NO_NMI,
	.attr_groups = attr_groups,
	.event_init = init_event,
	.add = add_event,
	.del = del_event,
	.start = start_clock,
	.stop = stop_clock,
	.read = read_event,
};

int ustack_pmu_init(void)
{
	ustack_streams_init();
	return perf_pmu_register(&pmu, "ustack", -1);
}

/* Each event holds the module, so none is left. */
void ustack_pmu_exit(void)
{
	perf_pmu_unregister(&pmu);
}
