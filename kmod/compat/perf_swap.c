// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping inherited perf events with their task.
 *
 * perf swaps the events of a parent and its child when it switches between them. The
 * child's exit would then close the parent's event, and so take a uprobe out of the
 * parent. Newer kernels do not swap inherited events that sample their counts. Older
 * ones refuse such events, but do not swap a context that is pinned.
 */
#include "compat/perf.h"
#include "compat/tracepoints.h"

static struct perf_event_context *software_context(struct task_struct *task)
{
#ifdef USTACK_HAVE_PERF_SINGLE_CONTEXT
	return READ_ONCE(task->perf_event_ctxp);
#else
	return READ_ONCE(task->perf_event_ctxp[perf_sw_context]);
#endif
}

/* @child has not run yet, so its context stays. The pin ends with the context. */
static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct perf_event_context *context = software_context(child);
	const struct ustack_perf_pinner *pinner = data;
	struct perf_event *event;

	if (!context)
		return;
	guard(raw_spinlock_irqsave)(&context->lock);
	list_for_each_entry(event, &context->event_list, event_entry) {
		if (event->overflow_handler == pinner->handler) {
			context->pin_count++;
			return;
		}
	}
}

static const struct ustack_probe probe = { "sched_process_fork", on_fork };

/* Before an inherited event is made from @attr. A pinner serves one @handler. */
int ustack_perf_keep_with_task(struct ustack_perf_pinner *pinner, struct perf_event_attr *attr,
			       perf_overflow_handler_t handler)
{
	int err;

	if (__is_defined(USTACK_HAVE_PERF_INHERITED_READ)) {
		attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_TID;
		return 0;
	}
	if (pinner->handler)
		return 0;
	pinner->handler = handler;
	err = ustack_tracepoints_attach(&probe, 1, pinner);
	if (err)
		pinner->handler = NULL;
	return err;
}

void ustack_perf_pinner_stop(struct ustack_perf_pinner *pinner)
{
	if (pinner->handler)
		ustack_tracepoints_detach(&probe, 1, pinner);
}
