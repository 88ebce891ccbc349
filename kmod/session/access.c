// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether security modules let a session read a task's memory and registers.
 *
 * The check is that of a ptrace attach. It is made for the caller of each ioctl
 * that names a task, and again, for whoever set the session up, when a followed
 * task has run execve. The task waits for that check in task work, and nothing
 * of its new program is read before. Children inherit the result.
 */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat/tracepoints.h"
#include "session/access.h"
#include "session/checker.h"

struct ustack_access {
	struct ustack_session *session;
	/* Registered to get task work that can be cancelled. Its stacks are not used. */
	struct ustack_work after_exec;
	/* The threads with a verify session's triggers. session->traced lists a trace's. */
	struct ustack_threads sampled;
	bool inherit;			/* some trigger follows new tasks */
};

/* For the caller. Returns 0, -EACCES if it is forbidden, or why it cannot be told. */
int ustack_access_check(struct ustack_session *session, struct task_struct *task)
{
	return ustack_check_for_caller(session->checker, task);
}

/*
 * As ustack_access_check(). On success @task cannot run execve, and so escape
 * the second check, until ustack_access_end_attach(). ptrace takes the same lock.
 */
int ustack_access_begin_attach(struct ustack_session *session, struct task_struct *task)
{
	int err;

	if (mutex_lock_interruptible(&task->signal->cred_guard_mutex))
		return -ERESTARTSYS;
	err = ustack_access_check(session, task);
	if (err)
		ustack_access_end_attach(task);
	return err;
}

void ustack_access_end_attach(struct task_struct *task)
{
	mutex_unlock(&task->signal->cred_guard_mutex);
}

/* During an attach, and before @task gets a trigger that a child could inherit. */
int ustack_access_follow(struct ustack_session *session, struct task_struct *task, bool inherit)
{
	if (inherit)
		WRITE_ONCE(session->access->inherit, true);
	return ustack_threads_add(&session->access->sampled, task, false);
}

/* Whether a verify session's triggers still apply to @current. Any context. */
bool ustack_access_follows_current(struct ustack_session *session)
{
	return ustack_threads_find(&session->access->sampled, current);
}

static struct ustack_thread *followed_current(struct ustack_session *session)
{
	return ustack_threads_find(&session->access->sampled, current) ?:
	       ustack_threads_find(ustack_session_traced(session), current);
}

bool ustack_access_may_read_current(struct ustack_session *session)
{
	struct ustack_thread *thread = followed_current(session);

	return thread && ustack_thread_is_readable(thread);
}

/* Goes on following @current in its new program if @result is 0, and otherwise lets it go. */
static void apply_result(struct ustack_session *session, int result)
{
	struct ustack_threads *lists[] = { &session->access->sampled,
					   ustack_session_traced(session) };

	if (result)
		pr_debug("not following thread %d after execve: %d\n", current->pid, result);
	if (result == -EACCES)
		this_cpu_inc(session->counters->forbidden);
	else if (result)
		this_cpu_inc(session->counters->missed_threads);

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct ustack_thread *thread = ustack_threads_find(lists[i], current);

		if (result)
			ustack_threads_remove(lists[i], thread);
		else if (thread)
			thread->checked_exec_id = current->self_exec_id;
	}
}

static void check_new_program(struct ustack_work *work, const struct ustack_stacktrace *trace,
			      u64 cookie)
{
	struct ustack_access *access = container_of(work, struct ustack_access, after_exec);

	apply_result(access->session, ustack_check_for_owner(access->session->checker, current));
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct ustack_access *access = data;
	u64 cookie;
	int ret;

	if (!followed_current(access->session))
		return;
	ret = ustack_request_for_user_action(&access->after_exec, &cookie);
	if (ret < 0)
		apply_result(access->session, ret);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct ustack_access *access = data;

	if (READ_ONCE(access->inherit) && ustack_threads_inherit(&access->sampled, child))
		this_cpu_inc(access->session->counters->missed_threads);
}

/* A task can be held after the exit tracepoint, so it stays listed until it is freed. */
static void on_free(void *data, struct task_struct *task)
{
	struct ustack_access *access = data;

	ustack_threads_remove(&access->sampled, ustack_threads_find(&access->sampled, task));
}

static const struct ustack_probe probes[] = {
	{ "sched_process_free", on_free },
	{ "sched_process_fork", on_fork },
	{ "sched_process_exec", on_exec },
};

/* Leaves session->access NULL for a session that follows no tasks. */
int ustack_access_create(struct ustack_session *session)
{
	struct ustack_access *access;
	int err;

	if (!(session->flags & USTACK_SETUP_FOLLOWS_TASKS))
		return 0;
	access = kvzalloc(sizeof(*access), GFP_KERNEL_ACCOUNT);
	if (!access)
		return -ENOMEM;
	access->session = session;
	ustack_threads_init(&access->sampled);
	/* With equal sources both share one walk, whose callbacks all run before any hold. */
	access->after_exec.sources = session->work.sources;
	access->after_exec.max_depth = 1;

	err = ustack_deferred_init_packed(&access->after_exec, check_new_program, NULL);
	if (err)
		goto free;
	session->access = access;
	err = ustack_tracepoints_attach(probes, ARRAY_SIZE(probes), access);
	if (err)
		goto cancel;
	return 0;

cancel:
	ustack_deferred_cancel(&access->after_exec);
free:
	kvfree(access);
	return err;
}

/* Once the session has no triggers, and will hold no more tasks. */
void ustack_access_destroy(struct ustack_access *access)
{
	if (!access)
		return;
	ustack_tracepoints_detach(probes, ARRAY_SIZE(probes), access);
	ustack_deferred_cancel(&access->after_exec);
	ustack_threads_destroy(&access->sampled);
	kvfree(access);
}
