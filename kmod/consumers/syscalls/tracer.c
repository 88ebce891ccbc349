// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace of system calls: the tracepoint probes that drive it, and its start and end.
 *
 * Every probe runs in the task that it is about. Preemption may be off, so none of
 * them sleeps. While any probe is on sys_enter or sys_exit, all tasks take the slow
 * path through system calls, which is why these are registered only for the length
 * of a trace.
 */
#include <linux/compat.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <asm/syscall.h>

#include "base/reserve.h"
#include "compat/compat.h"
#include "compat/tracepoints.h"
#include "consumers/syscalls/calls.h"
#include "consumers/syscalls/tracer.h"
#include "session/access.h"

#define TRACE_FLAGS	(USTACK_TRACE_CHILDREN | USTACK_TRACE_STACKS | USTACK_TRACE_ON_EXEC | \
			 USTACK_TRACE_SIGNALS)

static void begin_call(struct ustack_tracer *tracer, struct ustack_thread *thread,
		       struct pt_regs *regs, long nr, u16 flags)
{
	const struct ustack_plan *plan;

	if (thread->before_exec) {
		if (nr != __NR_execve && nr != __NR_execveat)
			return;
		flags |= USTACK_CALL_BEFORE_EXEC;
	}

	syscall_get_arguments(current, regs, thread->arguments);
	if (in_compat_syscall()) {
		flags |= USTACK_CALL_COMPAT;
		plan = tracer->plans.other;
		if (!plan)
			this_cpu_inc(tracer->session->counters->ignored_compat);
	} else {
		plan = ustack_plan_find(&tracer->plans, nr, thread->arguments);
	}
	if (plan)
		ustack_write_call(tracer, thread, plan, nr, flags);
}

static void on_sys_enter(void *data, struct pt_regs *regs, long nr)
{
	struct ustack_tracer *tracer = data;
	struct ustack_thread *thread = ustack_threads_find(&tracer->threads, current);

	if (!thread)
		return;
	thread->entered = true;
	thread->plan = NULL;
	begin_call(tracer, thread, regs, nr, 0);
}

static void on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	struct ustack_tracer *tracer = data;
	struct ustack_thread *thread = ustack_threads_find(&tracer->threads, current);

	if (!thread)
		return;
	if (!thread->entered) {
		/* The arguments are still in the registers; sigreturn leaves no number. */
		long nr = syscall_get_nr(current, regs);

		if (nr >= 0)
			begin_call(tracer, thread, regs, nr, USTACK_CALL_ENTRY_MISSED);
	}
	if (thread->plan) {
		ustack_write_late_input(tracer, thread);
		ustack_write_return(tracer, thread, result);
	}
	/* The exec probe may be a kprobe, and those can be turned off. */
	if (unlikely(thread->before_exec) && !ustack_thread_is_readable(thread))
		thread->before_exec = false;
	thread->entered = false;
	thread->plan = NULL;
}

/* execve has faulted its strings in, and is about to drop the address space that holds them. */
static void on_prepare_exec(struct ustack_exec_probe *probe)
{
	struct ustack_tracer *tracer = container_of(probe, struct ustack_tracer, exec_probe);
	struct ustack_thread *thread = ustack_threads_find(&tracer->threads, current);

	if (!thread)
		return;
	thread->before_exec = false;
	/* Some real-time kernels run this probe with preemption off. The strings stay unread. */
	if (thread->plan && ustack_may_take_spinlock())
		ustack_write_late_input(tracer, thread);
}

/* The kernel drops most such signals as they are sent, so the rest are left out too. */
static bool is_ignored(int signal, const struct k_sigaction *action)
{
	return action->sa.sa_handler == SIG_IGN ||
	       (action->sa.sa_handler == SIG_DFL && sig_kernel_ignore(signal));
}

/* Under siglock. The SIGKILL that ends each thread of a dying process has no @info. */
static void on_signal(void *data, int signal, struct kernel_siginfo *info,
		      struct k_sigaction *action)
{
	struct ustack_tracer *tracer = data;
	struct ustack_thread *thread = ustack_threads_find(&tracer->threads, current);

	if (thread && !thread->before_exec && tracer->flags & USTACK_TRACE_SIGNALS &&
	    info != SEND_SIG_NOINFO && !is_ignored(signal, action))
		ustack_write_signal(tracer, signal, ustack_thread_is_readable(thread) ? info : NULL);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct ustack_tracer *tracer = data;

	if (!same_thread_group(parent, child) && !(tracer->flags & USTACK_TRACE_CHILDREN))
		return;
	if (ustack_threads_inherit(&tracer->threads, child))
		this_cpu_inc(tracer->session->counters->missed_threads);
}

static void on_exit(USTACK_EXIT_PROBE(data, task))
{
	struct ustack_tracer *tracer = data;
	struct ustack_thread *thread = ustack_threads_current_locked(&tracer->threads);

	if (!thread)
		return;
	if (!thread->before_exec)
		ustack_write_thread_end(tracer);
	ustack_threads_remove(&tracer->threads, thread);
}

/* The exit probe is attached first and detached last, so that it unlists every thread. */
static const struct ustack_probe probes[] = {
	{ "sched_process_exit", on_exit },
	{ "sched_process_fork", on_fork },
	{ "signal_deliver", on_signal },
	{ "sys_exit", on_sys_exit },
	{ "sys_enter", on_sys_enter },
};

static void free_tracer(struct ustack_tracer *tracer)
{
	kvfree(tracer->data);
	ustack_threads_destroy(&tracer->threads);
	ustack_plans_free(&tracer->plans);
	kvfree(tracer);
}

static int make_buffers(struct ustack_tracer *tracer)
{
	tracer->data = kvmalloc_array(nr_cpu_ids, tracer->max_data, GFP_KERNEL_ACCOUNT);
	if (!tracer->data)
		return -ENOMEM;
	for (size_t cpu = 0; cpu < nr_cpu_ids; cpu++) {
		spin_lock_init(&tracer->buffers[cpu].lock);
		tracer->buffers[cpu].data = tracer->data + cpu * tracer->max_data;
	}
	return 0;
}

static int attach(struct ustack_tracer *tracer, struct task_struct *process)
{
	int err = ustack_access_begin_attach(tracer->session, process);

	if (err)
		return err;
	err = ustack_threads_attach(&tracer->threads, process,
				    tracer->flags & USTACK_TRACE_ON_EXEC);
	if (!err) /* pairs with ustack_session_traced() */
		smp_store_release(&tracer->session->traced, &tracer->threads);
	ustack_access_end_attach(process);
	return err;
}

static int start(struct ustack_session *session, const struct ustack_trace *request,
		 struct task_struct *process)
{
	struct ustack_tracer *tracer;
	int err;

	/* A reader that traced itself would never run out of records. */
	if (process->flags & PF_KTHREAD || task_tgid(process) == session->owner)
		return -EINVAL;

	tracer = kvzalloc(struct_size(tracer, buffers, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!tracer)
		return -ENOMEM;
	tracer->session = session;
	tracer->flags = request->flags;
	tracer->max_data = ALIGN_DOWN(request->max_data, sizeof(u64));
	ustack_threads_init(&tracer->threads);
	tracer->exec_probe.function = on_prepare_exec;

	err = make_buffers(tracer) ?: ustack_plans_load(&tracer->plans, request) ?:
	      ustack_exec_probe_attach(&tracer->exec_probe);
	if (err)
		goto free;
	err = ustack_tracepoints_attach(probes, ARRAY_SIZE(probes), tracer);
	if (err)
		goto detach_exec;
	err = attach(tracer, process);
	if (err)
		goto unregister;
	return 0;

unregister:
	ustack_tracepoints_detach(probes, ARRAY_SIZE(probes), tracer);
detach_exec:
	ustack_exec_probe_detach(&tracer->exec_probe);
free:
	free_tracer(tracer);
	return err;
}

bool ustack_can_trace_syscalls(void)
{
	return USTACK_CAN_PROBE_EXEC && USTACK_SYSCALL_PROBES_MAY_LOCK;
}

static int tracer_start(struct ustack_session *session, const struct ustack_trace *request)
{
	struct task_struct *process;
	int err;

	if (!(session->flags & USTACK_SETUP_SYSCALLS))
		return -EPERM;
	if (!ustack_can_trace_syscalls())
		return -EOPNOTSUPP;
	if (request->flags & ~TRACE_FLAGS || request->reserved || request->pid <= 0 ||
	    request->max_data > min(USTACK_MAX_CALL_DATA, session->ring.size / 4))
		return -EINVAL;

	guard(mutex)(&session->triggers_lock);
	if (session->traced)
		return -EEXIST;
	process = ustack_session_find_task(session, request->pid);
	if (!process)
		return -ESRCH;
	err = start(session, request, process);
	put_task_struct(process);
	return err;
}

static void tracer_stop(struct ustack_session *session)
{
	struct ustack_tracer *tracer = container_of(session->traced, struct ustack_tracer, threads);

	ustack_tracepoints_detach(probes, ARRAY_SIZE(probes), tracer);
	ustack_exec_probe_detach(&tracer->exec_probe);
	free_tracer(tracer);
}

const struct ustack_tracer_ops ustack_syscall_tracer = { tracer_start, tracer_stop };
