// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends real NMIs, for tests. The tracepoint nmi:nmi_handler fires in each.
 *
 * Writing a CPU's number to the parameter send gives that CPU a burst of them.
 * The pauses between them are random, so that they land anywhere.
 */
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/random.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#define BURST		100
#define LONGEST_PAUSE_US	256

static DEFINE_PER_CPU(bool, expected);

static int claim(unsigned int type, struct pt_regs *regs)
{
	return this_cpu_xchg(expected, false) ? NMI_HANDLED : NMI_DONE;
}

/* The kernel runs one parameter's write at a time. */
static int send(const char *text, const struct kernel_param *param)
{
	unsigned int cpu;
	int err = 0;

	if (kstrtouint(text, 10, &cpu) || cpu >= nr_cpu_ids)
		return -EINVAL;

	cpus_read_lock();
	if (!cpu_online(cpu))
		err = -ENODEV;
	for (int i = 0; !err && i < BURST; i++) {
		smp_store_mb(per_cpu(expected, cpu), true); /* before the NMI */
		scoped_guard(preempt)
			apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
		while (READ_ONCE(per_cpu(expected, cpu)))
			cond_resched();
		udelay(get_random_u32_below(LONGEST_PAUSE_US));
	}
	cpus_read_unlock();
	return err;
}
module_param_call(send, send, NULL, NULL, 0200);

static int __init nmi_init(void)
{
	return register_nmi_handler(NMI_LOCAL, claim, 0, KBUILD_MODNAME);
}
module_init(nmi_init);

static void __exit nmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
module_exit(nmi_exit);

MODULE_DESCRIPTION("Sends NMIs at a high rate, for tests");
MODULE_LICENSE("GPL");
