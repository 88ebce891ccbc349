// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an emulated machine lacks, for tests.
 *
 * The PMUs of a hybrid processor: test_big serves CPU 0 and test_little all
 * others. A write to the parameter overflow gives each running event one sample,
 * whose period is the type of its PMU.
 * test_little lacks the raw event BIG_ONLY.
 *
 * A KVM guest: a write to the parameter run_guest spends a while flagged as KVM
 * flags a task that is running one.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>

/*
 * On older kernels a task's context would point to these PMUs after rmmod. There they use the
 * software context, which one of the kernel's own events makes first.
 */
#ifdef PERF_PMU_CAP_HETEROGENEOUS_CPUS
#define SHARES_CONTEXT	true
#else
#define SHARES_CONTEXT	false
#endif
#define BIG_ONLY	0xb16
#define GUEST_MS	20

static struct pmu big, little;
/* Of perf_event.active_entry; used with interrupts off. */
static DEFINE_PER_CPU(struct list_head, running);

static bool is_foreign(struct pmu *pmu, int cpu)
{
	return (pmu == &big) != (cpu == 0);
}

static int make_context(struct perf_event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY };
	struct perf_event *first;

	if (!SHARES_CONTEXT || event->parent || !(event->attach_state & PERF_ATTACH_TASK))
		return 0;
	first = perf_event_create_kernel_counter(&attr, -1, event->hw.target, NULL, NULL);
	return IS_ERR(first) ? PTR_ERR(first) : perf_event_release_kernel(first);
}

static int init_event(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type && event->attr.type != PERF_TYPE_HARDWARE &&
	    event->attr.type != PERF_TYPE_HW_CACHE)
		return -ENOENT;
	if (event->cpu >= 0 && (is_foreign(event->pmu, event->cpu) || !cpu_online(event->cpu)))
		return -ENOENT;
	return event->pmu == &little && event->attr.config == BIG_ONLY ? -ENOENT : make_context(event);
}

static int add_event(struct perf_event *event, int flags)
{
	/* Where both PMUs share a context, an error would keep the other's events off too. */
	INIT_LIST_HEAD(&event->active_entry);
	if (is_foreign(event->pmu, smp_processor_id()))
		return SHARES_CONTEXT ? 0 : -ENOENT;
	list_add(&event->active_entry, this_cpu_ptr(&running));
	return 0;
}

static void del_event(struct perf_event *event, int flags)
{
	list_del(&event->active_entry);
}

static void switch_event(struct perf_event *event, int flags)
{
}

static void read_event(struct perf_event *event)
{
}

static ssize_t cpus_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct cpumask cpus = *cpu_online_mask;

	cpumask_clear_cpu(0, &cpus);
	return sysfs_emit(buf, "%*pbl\n",
			  cpumask_pr_args(dev_get_drvdata(dev) == &big ? cpumask_of(0) : &cpus));
}
static DEVICE_ATTR_RO(cpus);

static struct attribute *core_attrs[] = { &dev_attr_cpus.attr, NULL };
ATTRIBUTE_GROUPS(core);

static int overflow(const char *text, const struct kernel_param *param)
{
	struct perf_sample_data data;
	struct perf_event *event;

	guard(irqsave)();
	list_for_each_entry(event, this_cpu_ptr(&running), active_entry) {
		perf_sample_data_init(&data, 0, event->pmu->type);
		event->overflow_handler(event, &data, task_pt_regs(current));
	}
	return 0;
}
module_param_call(overflow, overflow, NULL, NULL, 0200);

static int run_guest(const char *text, const struct kernel_param *param)
{
	guard(preempt)();
	current->flags |= PF_VCPU;
	mdelay(GUEST_MS);
	current->flags &= ~PF_VCPU;
	return 0;
}
module_param_call(run_guest, run_guest, NULL, NULL, 0200);

static int __init hardware_init(void)
{
	int cpu, err;

	for_each_possible_cpu(cpu)
		INIT_LIST_HEAD(per_cpu_ptr(&running, cpu));
	big = (struct pmu){
		.module = THIS_MODULE,
		.task_ctx_nr = SHARES_CONTEXT ? perf_sw_context : perf_hw_context,
		.capabilities = PERF_PMU_CAP_EXTENDED_HW_TYPE,
		.attr_groups = core_groups,
		.event_init = init_event,
		.add = add_event,
		.del = del_event,
		.start = switch_event,
		.stop = switch_event,
		.read = read_event,
	};
	little = big;

	err = perf_pmu_register(&big, "test_big", -1);
	if (err)
		return err;
	err = perf_pmu_register(&little, "test_little", -1);
	if (err)
		perf_pmu_unregister(&big);
	return err;
}
module_init(hardware_init);

static void __exit hardware_exit(void)
{
	perf_pmu_unregister(&little);
	perf_pmu_unregister(&big);
}
module_exit(hardware_exit);

MODULE_DESCRIPTION("Stands in for a hybrid processor's PMUs and for a KVM guest, for tests");
MODULE_LICENSE("GPL");
