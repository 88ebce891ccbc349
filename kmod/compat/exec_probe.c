// SPDX-License-Identifier: GPL-2.0-only
/* The tracepoint sched_prepare_exec, or a kprobe on the function that came to hold it. */
#include <linux/binfmts.h>

#include "compat/exec_probe.h"
#include "compat/tracepoints.h"

#ifdef USTACK_HAVE_PREPARE_EXEC

static void on_prepare_exec(void *data, struct task_struct *task, struct linux_binprm *bprm)
{
	struct ustack_exec_probe *probe = data;

	probe->function(probe);
}

static const struct ustack_probe tracepoint = { "sched_prepare_exec", on_prepare_exec };

int ustack_exec_probe_attach(struct ustack_exec_probe *probe)
{
	return ustack_tracepoints_attach(&tracepoint, 1, probe);
}

void ustack_exec_probe_detach(struct ustack_exec_probe *probe)
{
	ustack_tracepoints_detach(&tracepoint, 1, probe);
}

#else

static int on_begin_new_exec(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct ustack_exec_probe *probe = container_of(kprobe, struct ustack_exec_probe, kprobe);

	probe->function(probe);
	return 0;
}

int ustack_exec_probe_attach(struct ustack_exec_probe *probe)
{
	probe->kprobe = (struct kprobe){
		.symbol_name = "begin_new_exec",
		.pre_handler = on_begin_new_exec,
	};
	return register_kprobe(&probe->kprobe);
}

void ustack_exec_probe_detach(struct ustack_exec_probe *probe)
{
	unregister_kprobe(&probe->kprobe);
}

#endif /* USTACK_HAVE_PREPARE_EXEC */
