// SPDX-License-Identifier: GPL-2.0-only
/*
 * A consumer of deferred stacks: logs the user stack at one system call.
 *
 *	modprobe ustack_example; python3 -c 'import os; os.getppid()'; dmesg
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/compat.h>
#include <linux/module.h>
#include <linux/tracepoint.h>
#include <linux/unistd.h>

#include <ustack.h>

static long number = __NR_getppid;
module_param(number, long, 0444);
MODULE_PARM_DESC(number, "The system call to watch (default getppid)");

static struct ustack_work work = { .max_depth = 64 };
static struct tracepoint *sys_enter;

/* In task work, just before the task returns to user space. */
static void log_stack(struct ustack_work *work, const struct ustack_stacktrace *trace, u64 cookie)
{
	pr_info("cookie=0x%llx end=%u frames=%u\n", cookie, trace->end, trace->nr);
	for (unsigned int i = 0; i < trace->nr; i++) {
		const struct ustack_frame *frame = &trace->frames[i];
		const struct ustack_image *image = ustack_frame_image(trace, frame);

		/* A path may hold any bytes, so it is escaped. */
		if (image)
			pr_info(" => %*pEhp+0x%llx build_id=%*phN\n", image->path_size, image->path,
				frame->offset, image->build_id_size, image->build_id);
		else
			pr_info(" => 0x%llx\n", frame->address);
	}
}

static void on_system_call(void *data, struct pt_regs *regs, long id)
{
	u64 cookie;

	/* Where it was not user code that led here, use ustack_deferred_request(). */
	if (id == number && !in_compat_syscall())
		ustack_request_for_user_action(&work, &cookie);
}

static void find_sys_enter(struct tracepoint *tracepoint, void *data)
{
	if (!strcmp(tracepoint->name, "sys_enter"))
		sys_enter = tracepoint;
}

static int __init example_init(void)
{
	int err;

	for_each_kernel_tracepoint(find_sys_enter, NULL);
	if (!sys_enter)
		return -EOPNOTSUPP;
	err = ustack_deferred_init(&work, log_stack);
	if (err)
		return err;
	err = tracepoint_probe_register(sys_enter, on_system_call, NULL);
	if (err)
		ustack_deferred_cancel(&work);
	return err;
}
module_init(example_init);

static void __exit example_exit(void)
{
	/* First no more requests, then no more answers. */
	tracepoint_probe_unregister(sys_enter, on_system_call, NULL);
	tracepoint_synchronize_unregister();
	ustack_deferred_cancel(&work);
}
module_exit(example_exit);

MODULE_DESCRIPTION("Example consumer of ustack's deferred user stacks");
MODULE_LICENSE("GPL");
