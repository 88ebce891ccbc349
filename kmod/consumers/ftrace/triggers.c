// SPDX-License-Identifier: GPL-2.0-only
/*
 * The trace events at which ftrace asks for a stack.
 *
 * A module cannot add a command to the events' own trigger files. A perf counter
 * on each CPU does as well, and serves every kind of event alike: tracepoints,
 * system calls, kprobes and uprobes.
 */
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "base/cpu_counter.h"
#include "consumers/ftrace/triggers.h"
#include "consumers/ftrace/writer.h"

struct trigger {
	struct list_head link;
	char name[USTACK_FTRACE_NAME_SIZE];	/* SYSTEM:EVENT */
	u32 event_id;
	bool on_system_call;
	bool in_force;		/* before the write that is under way */
	bool wanted;		/* after it */
	struct ustack_cpu_counter counters[];	/* by CPU */
};

/* Under ustack_ftrace_lock. The consumer is started while the list is not empty. */
static LIST_HEAD(triggers);

/* Any context, with preemption off. */
static void fire(struct perf_event *counter, struct perf_sample_data *data, struct pt_regs *regs)
{
	const struct trigger *trigger = counter->overflow_handler_context;

	/* The write that adds it may yet be refused. */
	if (!READ_ONCE(trigger->in_force))
		return;
	ustack_ftrace_request(trigger->name, trigger->on_system_call || user_mode(regs));
}

static struct perf_event *create_counter(struct ustack_cpu_counter *on_cpu)
{
	struct trigger *trigger = container_of(on_cpu - on_cpu->cpu, struct trigger, counters[0]);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = trigger->event_id,
		.sample_period = 1,
		/* One overflow for each hit, also where a hit counts for many. */
		.sample_type = PERF_SAMPLE_PERIOD,
	};

	return perf_event_create_kernel_counter(&attr, on_cpu->cpu, NULL, fire, trigger);
}

static int find_event(const char *system, const char *event, u32 *id)
{
	struct trace_event_file *file;

	if (!strcmp(system, "ustack") || !strcmp(system, "ustack_bpf"))
		return ustack_ftrace_refuse(-EDEADLK, "%s:%s: ustack's own events cannot be triggers",
					    system, event);
	file = trace_get_event_file(NULL, system, event);
	if (IS_ERR(file))
		return ustack_ftrace_refuse(-ENOENT, "%s:%s: no such event in available_events",
					    system, event);
	*id = file->event_call->event.type;
	trace_put_event_file(file);
	return 0;
}

/* Even after an error the trigger may be on the list, for drop_unwanted(). */
static int add_trigger(const char *name, const char *system, const char *event)
{
	struct trigger *trigger;
	int cpu, err;
	u32 id = 0;

	err = find_event(system, event, &id);
	if (err)
		return err;
	trigger = kzalloc(struct_size(trigger, counters, nr_cpu_ids), GFP_KERNEL);
	if (!trigger)
		return -ENOMEM;
	err = list_empty(&triggers) ? ustack_ftrace_start() : 0;
	if (err) {
		kfree(trigger);
		return err;
	}

	strscpy(trigger->name, name, sizeof(trigger->name));
	trigger->event_id = id;
	trigger->on_system_call = !strcmp(system, "syscalls") || !strcmp(system, "raw_syscalls");
	trigger->wanted = true;
	list_add_tail(&trigger->link, &triggers);
	for_each_possible_cpu(cpu) {
		trigger->counters[cpu] = (struct ustack_cpu_counter){ cpu, create_counter };
		err = ustack_cpu_counter_open(&trigger->counters[cpu]);
		if (err)
			return ustack_ftrace_refuse(err, "%s: perf cannot attach to it: %pe", name,
						    ERR_PTR(err));
	}
	return 0;
}

static void drop_unwanted(void)
{
	struct trigger *trigger, *next;
	LIST_HEAD(dropped);

	list_for_each_entry_safe(trigger, next, &triggers, link) {
		WRITE_ONCE(trigger->in_force, trigger->wanted);
		if (trigger->wanted)
			continue;
		for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
			ustack_cpu_counter_close(&trigger->counters[cpu]);
		list_move(&trigger->link, &dropped);
	}
	if (list_empty(&dropped))
		return;

	/* Another CPU may still be in fire(). */
	synchronize_rcu();
	list_for_each_entry_safe(trigger, next, &dropped, link)
		kfree(trigger);
	if (list_empty(&triggers))
		ustack_ftrace_stop();
}

static void want_all(bool wanted)
{
	struct trigger *trigger;

	list_for_each_entry(trigger, &triggers, link)
		trigger->wanted = wanted && trigger->in_force;
}

/* [!]SYSTEM:EVENT, or with a slash as in the events folder. */
static int apply_word(char *word)
{
	bool remove = *word == '!';
	char *system = word + remove, *event = strpbrk(system, ":/");
	char name[USTACK_FTRACE_NAME_SIZE];
	struct trigger *trigger;

	if (!event || event == system || !event[1] || strpbrk(event + 1, ":/") ||
	    strpbrk(system, "*?"))
		return ustack_ftrace_refuse(-EINVAL,
					    "'%.128s' is not one SYSTEM:EVENT, such as sched:sched_switch",
					    word);
	*event = ':';
	if (strscpy(name, system, sizeof(name)) < 0)
		return ustack_ftrace_refuse(-ENAMETOOLONG, "a name has at most %zu characters",
					    sizeof(name) - 1);
	*event++ = '\0';

	list_for_each_entry(trigger, &triggers, link) {
		if (!strcmp(trigger->name, name)) {
			trigger->wanted = !remove;
			return 0;
		}
	}
	if (remove)
		return ustack_ftrace_refuse(-ENOENT, "%s is not a trigger", name);
	return add_trigger(name, system, event);
}

static int check_count(void)
{
	struct trigger *trigger;
	unsigned int count = 0;

	list_for_each_entry(trigger, &triggers, link)
		count += trigger->wanted;
	if (count <= USTACK_FTRACE_MAX_TRIGGERS)
		return 0;
	return ustack_ftrace_refuse(-E2BIG, "at most %d events can be triggers",
				    USTACK_FTRACE_MAX_TRIGGERS);
}

int ustack_ftrace_triggers_write(char *text, bool append)
{
	char *word;
	int err = 0;

	want_all(append);
	while (!err && (word = ustack_ftrace_next_word(&text)))
		err = apply_word(word) ?: check_count();
	if (err)
		want_all(true);
	drop_unwanted();
	return err;
}

void ustack_ftrace_triggers_show(struct seq_buf *out)
{
	const struct trigger *trigger;

	list_for_each_entry(trigger, &triggers, link)
		seq_buf_printf(out, "%s\n", trigger->name);
}
