// SPDX-License-Identifier: GPL-2.0-only
/*
 * Requests the caller's stack from a chosen context, for tests.
 *
 * Write a context's name to /sys/kernel/debug/ustack_contexts. Two requests are
 * made from there before the write returns. Reading gives, as JSON, what they
 * returned, the context that they really ran in, and the answer.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/tracepoint.h>
#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include <ustack.h>

#define DEPTH		64
#define ATTEMPTS	1000

static unsigned int nesting;
module_param(nesting, uint, 0644);
MODULE_PARM_DESC(nesting, "Extra kernel frames to enter each context from");

static struct ustack_work work = { .max_depth = DEPTH };
static struct dentry *file;
/* The task that the next handler to find it running makes its requests for. */
static struct task_struct *target;

/* One test at a time uses this. */
static struct {
	const char *context;
	bool irqs_off;
	int results[2];
	u64 cookies[2];
	unsigned int answers;
	bool answered_in_task;
	u64 answered_cookie;
	unsigned int end, nr;
	u64 addresses[DEPTH];
} outcome;

static void keep_answer(struct ustack_work *work, const struct ustack_stacktrace *trace, u64 cookie)
{
	might_sleep();
	outcome.answers++;
	outcome.answered_in_task = in_task() && !irqs_disabled();
	outcome.answered_cookie = cookie;
	outcome.end = trace->end;
	outcome.nr = trace->nr;
	for (unsigned int i = 0; i < trace->nr; i++)
		outcome.addresses[i] = trace->frames[i].address;
}

static void request(void)
{
	if (READ_ONCE(target) != current)
		return;
	WRITE_ONCE(target, NULL);
	outcome.context = in_nmi() ? "nmi" : in_hardirq() ? "hardirq" :
			  in_serving_softirq() ? "softirq" : "task";
	outcome.irqs_off = irqs_disabled();
	for (int i = 0; i < 2; i++)
		outcome.results[i] = ustack_deferred_request(&work, &outcome.cookies[i]);
}

static void in_tasklet(struct tasklet_struct *tasklet)
{
	request();
}

static void from_softirq(void)
{
	static DECLARE_TASKLET(tasklet, in_tasklet);

	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	tasklet_kill(&tasklet);
}

static void in_irq_work(struct irq_work *irq_work)
{
	request();
}

static void from_hardirq(void)
{
	static struct irq_work irq_work = IRQ_WORK_INIT_HARD(in_irq_work);

	guard(preempt)();
	irq_work_queue(&irq_work);
	while (irq_work_is_busy(&irq_work))
		cpu_relax();
}

static void in_sched_switch(void *data, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	request();
}

static void switch_away(struct tracepoint *tracepoint, void *data)
{
	if (strcmp(tracepoint->name, "sched_switch") ||
	    tracepoint_probe_register(tracepoint, in_sched_switch, NULL))
		return;
	msleep(20);
	tracepoint_probe_unregister(tracepoint, in_sched_switch, NULL);
	tracepoint_synchronize_unregister();
}

static void from_runqueue_lock(void)
{
	for_each_kernel_tracepoint(switch_away, NULL);
}

#ifdef CONFIG_X86_LOCAL_APIC
static DEFINE_PER_CPU(bool, nmi_sent);

static int in_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	if (!this_cpu_read(nmi_sent))
		return NMI_DONE;
	request();
	this_cpu_write(nmi_sent, false);
	return NMI_HANDLED;
}

static void from_nmi(void)
{
	if (register_nmi_handler(NMI_LOCAL, in_nmi_handler, 0, KBUILD_MODNAME))
		return;
	scoped_guard(preempt) {
		this_cpu_write(nmi_sent, true);
		apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
		while (this_cpu_read(nmi_sent))
			cpu_relax();
	}
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#endif

static const struct {
	const char *name;
	void (*enter)(void);
} contexts[] = {
	{ "process", request },
	{ "softirq", from_softirq },
	{ "hardirq", from_hardirq },
	{ "runqueue", from_runqueue_lock },
#ifdef CONFIG_X86_LOCAL_APIC
	{ "nmi", from_nmi },
#endif
};

static noinline void nest(void (*enter)(void), unsigned int frames)
{
	if (frames)
		nest(enter, frames - 1);
	else
		enter();
	barrier();	/* no tail call */
}

static int request_from(void (*enter)(void))
{
	memset(&outcome, 0, sizeof(outcome));
	WRITE_ONCE(target, current);
	/* A softirq, for one, may be left to another task. */
	for (int i = 0; i < ATTEMPTS && READ_ONCE(target); i++)
		nest(enter, nesting);
	return xchg(&target, NULL) ? -ETIMEDOUT : 0;
}

static ssize_t outcome_write(struct file *file, const char __user *buf, size_t size, loff_t *pos)
{
	char name[16] = "";

	if (size >= sizeof(name) || copy_from_user(name, buf, size))
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		if (sysfs_streq(name, contexts[i].name))
			return request_from(contexts[i].enter) ?: size;
	}
	return -EINVAL;
}

static int outcome_show(struct seq_file *out, void *data)
{
	seq_printf(out, "{\"context\": \"%s\", \"irqs_off\": %d, \"results\": [%d, %d], ",
		   outcome.context, outcome.irqs_off, outcome.results[0], outcome.results[1]);
	seq_printf(out, "\"cookies\": [%llu, %llu], \"answers\": %u, \"answered_in_task\": %d, ",
		   outcome.cookies[0], outcome.cookies[1], outcome.answers,
		   outcome.answered_in_task);
	seq_printf(out, "\"answered_cookie\": %llu, \"end\": %u, \"addresses\": [",
		   outcome.answered_cookie, outcome.end);
	for (unsigned int i = 0; i < outcome.nr; i++)
		seq_printf(out, "%s%llu", i ? ", " : "", outcome.addresses[i]);
	seq_puts(out, "]}\n");
	return 0;
}

static int outcome_open(struct inode *inode, struct file *file)
{
	return single_open(file, outcome_show, NULL);
}

static const struct file_operations outcome_fops = {
	.owner = THIS_MODULE,
	.open = outcome_open,
	.read = seq_read,
	.write = outcome_write,
	.llseek = seq_lseek,
	.release = single_release,
};

static int __init contexts_init(void)
{
	int err = ustack_deferred_init(&work, keep_answer);

	if (!err)
		file = debugfs_create_file(KBUILD_MODNAME, 0600, NULL, NULL, &outcome_fops);
	return err;
}
module_init(contexts_init);

static void __exit contexts_exit(void)
{
	debugfs_remove(file);
	ustack_deferred_cancel(&work);
}
module_exit(contexts_exit);

MODULE_DESCRIPTION("Requests ustack's deferred stacks from every context, for tests");
MODULE_LICENSE("GPL");
