// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps an emulated x86 guest alive when it runs code that is no longer there.
 *
 * QEMU drops its translation of an instruction before it stores the byte that
 * changes it, so another processor may translate the old byte again. The kernel
 * patches code, as for each tracepoint that goes on or off, by way of an int3,
 * and oopses if it meets that int3 after the patch is done.
 */
#include <linux/kdebug.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <asm/text-patching.h>

static unsigned long retries;
module_param(retries, ulong, 0444);
MODULE_PARM_DESC(retries, "About how many stale int3 instructions have run");

static int retry_stale_int3(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code;

	if (event != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;

	/* QEMU keeps separate translations for code that runs with this flag. */
	regs->flags |= X86_EFLAGS_RF;
	regs->ip = (unsigned long)code;
	retries++;
	return NOTIFY_STOP;
}
NOKPROBE_SYMBOL(retry_stale_int3);

static struct notifier_block notifier = { .notifier_call = retry_stale_int3 };

static int __init stale_code_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_code_init);

static void __exit stale_code_exit(void)
{
	unregister_die_notifier(&notifier);
}
module_exit(stale_code_exit);

MODULE_DESCRIPTION("Retries an int3 that only QEMU's translation still holds");
MODULE_LICENSE("GPL");
