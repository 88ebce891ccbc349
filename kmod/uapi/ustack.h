/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The ABI of /dev/ustack: ioctls, the ring and its records.
 *
 * Everything is in the machine's byte order and free of implicit padding.
 * Structures only grow at their end. An ioctl takes its argument's size from
 * the request number: missing input is zero, unknown non-zero input is E2BIG,
 * and output is cut or zero-filled to fit. Unknown flags are EINVAL.
 * Times are CLOCK_MONOTONIC nanoseconds. Process and thread ids are those of
 * the PID namespace that set the session up.
 */
#ifndef _UAPI_USTACK_H
#define _UAPI_USTACK_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define USTACK_DEVICE		"/dev/ustack"
/* Rises when something is added. Nothing is ever taken away. */
#define USTACK_ABI_VERSION	5

/* Why a stack ends: ustack_stack_record.end. */
#define USTACK_END_COMPLETE		0
#define USTACK_END_DEPTH_LIMIT		1
#define USTACK_END_NO_RULE		2
#define USTACK_END_UNSUPPORTED_RULE	3
#define USTACK_END_BAD_TABLE		4
#define USTACK_END_TABLE_UNAVAILABLE	5
#define USTACK_END_UNREADABLE_STACK	6
#define USTACK_END_NO_PROGRESS		7
#define USTACK_END_UNMAPPED		8
#define USTACK_END_TASK_GONE		9
#define USTACK_END_UNSUPPORTED_TASK	10
#define USTACK_END_BAD_RETURN_ADDRESS	11

/* What found a frame's caller: ustack_frame.rule_source. */
#define USTACK_RULE_NONE	0
#define USTACK_RULE_SFRAME	1
#define USTACK_RULE_EH_FRAME	2
#define USTACK_RULE_SIGNAL	3
#define USTACK_RULE_ENTRY	4
#define USTACK_RULE_FP		5
#define USTACK_RULE_DEBUG_FRAME	6
#define USTACK_RULE_GOPCLNTAB	7
#define USTACK_RULE_CODE	8

/* What a walk may use: ustack_setup.sources. */
#define USTACK_SOURCE_SFRAME	(1U << 0)
#define USTACK_SOURCE_EH_FRAME	(1U << 1)
#define USTACK_SOURCE_FP	(1U << 2)
#define USTACK_SOURCE_DEBUG_FRAME (1U << 3)
#define USTACK_SOURCE_GOPCLNTAB	(1U << 4)
#define USTACK_SOURCE_CODE	(1U << 5)
#define USTACK_SOURCE_ALL	63U

#define USTACK_DEFAULT_DEPTH	1024
#define USTACK_MAX_DEPTH	8192
#define USTACK_MAX_KERNEL_DEPTH	64
#define USTACK_MIN_RING_SIZE	(1U << 16)
#define USTACK_MAX_RING_SIZE	(1U << 28)
#define USTACK_MAX_HOLD_MS	60000
#define USTACK_MAX_FREQUENCY	100000
#define USTACK_MAX_TRIGGERS	65536
#define USTACK_MAX_HELD_FILES	4096
#define USTACK_MAX_LIVE_BLOCKS	(1U << 20)
#define USTACK_BUILD_ID_SIZE	32
#define USTACK_COMM_SIZE	16

/*
 * The ring
 *
 * After USTACK_IOC_SETUP, map map_size bytes at offset 0, shared and writable.
 * The control block comes first. The data follows at data_offset, twice in a
 * row, so that a record is contiguous even where it wraps.
 *
 * The next record lies at tail % ring_size, and is there once its size, loaded
 * with acquire order, is not zero. To consume it, zero all its bytes and then
 * store the new tail with release order. poll() reports POLLIN when
 * wakeup_bytes are waiting or a task or a file is held.
 */
struct ustack_ring_control {
	__u64 tail;
};

/*
 * Every record starts with this. Skip types that you do not know, and fields
 * between those that you know and fixed_size.
 */
struct ustack_record {
	__u32 size;		/* of the whole record; a multiple of 8 */
	__u16 type;
	__u16 fixed_size;	/* where the variable part starts */
};

#define USTACK_RECORD_EVENT	1
#define USTACK_RECORD_STACK	2
#define USTACK_RECORD_OBJECT	3
#define USTACK_RECORD_LOST	4
#define USTACK_RECORD_STATE	5
#define USTACK_RECORD_MAPPING	6
#define USTACK_RECORD_CALL	7
#define USTACK_RECORD_LATE_INPUT 8
#define USTACK_RECORD_RETURN	9
#define USTACK_RECORD_THREAD_END 10
#define USTACK_RECORD_PACKED_STACK 11
#define USTACK_RECORD_FUNCTION	12
#define USTACK_RECORD_INTERPRETED 13
#define USTACK_RECORD_CGROUP	14
#define USTACK_RECORD_WAKEUP	15
#define USTACK_RECORD_BLOCK	16
#define USTACK_RECORD_SIGNAL	17

#define USTACK_EVENT_USER_MODE	(1U << 0)	/* it interrupted user code */
#define USTACK_EVENT_BLOCKED	(1U << 1)	/* the task was going to sleep */
#define USTACK_EVENT_REFUSED	(1U << 2)	/* a limit denied it a stack */
#define USTACK_EVENT_KERNEL_THREAD (1U << 3)	/* it never has a user stack */
#define USTACK_EVENT_KERNEL_CUT	(1U << 4)	/* the outermost kernel frames are missing */
#define USTACK_EVENT_GUEST	(1U << 5)	/* it interrupted a KVM guest of the task's */

/*
 * A trigger fired. Then: nr_kernel_frames __u64 addresses, innermost first.
 *
 * The stack record with the same cookie usually follows. An event that fires
 * while that stack is being delivered comes after it, but always before the
 * thread's next stack. Cookie 0 means that no stack will come: the task is a
 * kernel thread or has left its address space, or the request was refused.
 */
struct ustack_event_record {
	struct ustack_record header;
	__u64 time;
	__u64 cookie;
	__u64 period;
	__u64 cpu_time;		/* the thread's so far, as of its last switch or tick */
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 tag;		/* from ustack_trigger */
	__u32 flags;
	__u32 nr_kernel_frames;
	char comm[USTACK_COMM_SIZE];
	__u64 cgroup;		/* an id; 0 without USTACK_SETUP_CGROUPS */
};

/*
 * Gives the path of a cgroup in the v2 hierarchy, from its root. Then: path_size
 * bytes, without a terminator. It comes before the first stack record with this
 * id, and may come again. The root's id is USTACK_ROOT_CGROUP.
 */
struct ustack_cgroup_record {
	struct ustack_record header;
	__u64 id;
	__u32 path_size;
	__u32 reserved;
};

#define USTACK_ROOT_CGROUP	1

/* An interrupt did it, so the record names no waker. */
#define USTACK_WAKEUP_INTERRUPT	(1U << 0)

/* A thread is being woken: see USTACK_TRIGGER_WAKEUPS. It may be one that no trigger watches. */
struct ustack_wakeup_record {
	struct ustack_record header;
	__u64 time;
	__u32 tid;
	__u32 flags;
	__u32 waker_pid;
	__u32 waker_tid;
	char waker_comm[USTACK_COMM_SIZE];
	__u64 waker_cgroup;
};

#define USTACK_BLOCK_LIVE	1	/* the call succeeded; USTACK_BLOCK_FREED may follow */
#define USTACK_BLOCK_UNTRACKED	2	/* it succeeded, but its free will not be reported */
#define USTACK_BLOCK_FAILED	3	/* it allocated nothing */
#define USTACK_BLOCK_FREED	4

/* What became of a sampled allocation: see ustack_trigger.allocator. */
struct ustack_block_record {
	struct ustack_record header;
	__u64 cookie;		/* of its event */
	__u32 state;
	__u32 reserved;
};

#define USTACK_FRAME_EXACT	(1U << 0)	/* a PC, not a return address */
/* Its file's .sframe is damaged here or says otherwise, so .eh_frame found its caller. */
#define USTACK_FRAME_CONFLICT	(1U << 1)
/* Its table's row is known to be false, and the walk went on or ended by what is true. */
#define USTACK_FRAME_CORRECTED	(1U << 2)

struct ustack_frame {
	__u64 address;
	__u64 offset;		/* of address in the object's file */
	__u32 object;		/* 0: anonymous or unmapped memory */
	__u8 rule_source;
	__u8 flags;
	__u16 reserved;
};

/* What the frames of one stack in one mapping have in common. */
struct ustack_base {
	__u64 address;
	__u64 offset;
	__u32 object;
	__u32 reserved;
};

/* Add distance to its base's address and, unless the object is 0, to its offset. */
struct ustack_packed_frame {
	__u32 distance;
	__u16 base;		/* an index */
	__u8 rule_source;
	__u8 flags;
};

/* What became of an interpreter's own frames: ustack_stack_record.interpreted. */
#define USTACK_INTERPRETED_NONE		0	/* no native frame lies in an interpreter */
#define USTACK_INTERPRETED_WHOLE	1	/* each native frame has all that it runs */
#define USTACK_INTERPRETED_CUT		2	/* some are missing; those given are right */
#define USTACK_INTERPRETED_FORBIDDEN	3	/* the session may not read this process */

/*
 * The answer to a cookie. Then: nr_frames frames of frame_size bytes each,
 * innermost first. Each object that they name has been announced before.
 * In USTACK_RECORD_PACKED_STACK they are packed frames, and their bases fill
 * the rest of the record. A base that no frame uses means nothing.
 */
struct ustack_stack_record {
	struct ustack_record header;
	__u64 time;		/* when the walk began */
	__u64 cookie;
	__u64 cpu_time;		/* as in the event record */
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 nr_frames;
	__u16 frame_size;
	__u16 end;
	__u32 interpreted;
	char comm[USTACK_COMM_SIZE];
	/* When the process was created. With pid, it tells a process from every other. */
	__u64 process_start;
	__u64 exec_id;		/* differs after each execve of the process */
	__u32 uid;		/* effective, in the initial user namespace */
	/* Until a forked process runs execve: the parent whose program it shares, or 0. */
	__u32 parent_pid;
	__u64 parent_start;
	__u64 cgroup;		/* as in the event record */
};

/* In bytes of UTF-8. A longer one is cut, and ends in an ellipsis. */
#define USTACK_MAX_FUNCTION_NAME	1024
#define USTACK_MAX_FUNCTION_FILE	4096
/* Past this much of a line table, a function's positions have no lines. */
#define USTACK_MAX_FUNCTION_LINES	(1U << 18)

#define USTACK_LINES_CPYTHON	1	/* co_linetable, since 3.11 */

/*
 * Gives an id to an interpreted function. Then: its qualified name, its source
 * file and its line table, without terminators. The id stands for just these, in
 * any process, and may be announced again.
 */
struct ustack_function_record {
	struct ustack_record header;
	__u64 id;
	__u32 first_line;
	__u32 lines_format;
	__u32 lines_size;
	__u16 name_size;
	__u16 file_size;
};

struct ustack_interpreted_frame {
	__u64 function;
	__u32 position;		/* in the units of the function's line table */
	__u32 native_frame;	/* the index of the frame that runs it */
};

/*
 * Comes before the stack record with the same cookie, unless that is lost. Then:
 * nr_frames interpreted frames, innermost first, and at most max_depth of them.
 * Each function that they name has been announced before.
 */
struct ustack_interpreted_record {
	struct ustack_record header;
	__u64 cookie;
	__u32 tid;
	__u32 nr_frames;
};

#define USTACK_OBJECT_FILE	1
#define USTACK_OBJECT_VDSO	2
#define USTACK_OBJECT_SPECIAL	3	/* another kernel-made mapping, as [uprobes] */

/* The session holds its file until USTACK_IOC_RELEASE_FILE: see USTACK_SETUP_FILES. */
#define USTACK_OBJECT_HELD	(1U << 0)

/* A PT_LOAD that holds code: it turns file offsets into ELF addresses. */
struct ustack_segment {
	__u64 offset;
	__u64 address;
	__u64 size;
};

/*
 * Gives an id to one version of a file under one path. Then: nr_segments
 * segments, and path_size bytes of path, without a terminator. The path is the
 * one that the process would see in its own /proc/self/maps, unescaped.
 * An id never changes its meaning, though it may be announced again, and one
 * file may get several ids over time.
 */
struct ustack_object_record {
	struct ustack_record header;
	__u32 id;
	__u16 kind;
	__u16 nr_segments;
	__u32 path_size;
	__u32 build_id_size;	/* 0 if the file has none */
	__u8 build_id[USTACK_BUILD_ID_SIZE];
	__u32 flags;
	__u32 reserved;
	/* Where the ELF header is, if the file is an archive. All offsets count from its start. */
	__u64 elf_offset;
};

/* The ring was full: this many records are missing at this point. */
struct ustack_lost_record {
	struct ustack_record header;
	__u64 time;
	__u64 events;
	__u64 stacks;
};

/* The task waits until USTACK_IOC_RELEASE, a fatal signal or the deadline. */
#define USTACK_STATE_HELD	(1U << 0)
/*
 * The request was made in execve or exit, and /proc no longer shows its address
 * space. Mapping records with this cookie came before; read its memory with
 * USTACK_IOC_READ_HELD.
 */
#define USTACK_STATE_DETACHED	(1U << 1)

/*
 * In a verify session, follows each stack record that has frames, with the
 * registers that the walk began from. Then: nr_returns __u64 return addresses,
 * innermost first, that uretprobes replaced with return_trampoline.
 * A held task needs releasing even if its stack record was lost.
 */
struct ustack_state_record {
	struct ustack_record header;
	__u64 cookie;
	__u32 pid;
	__u32 tid;
	__u32 flags;
	__u32 nr_returns;
	__u64 pc;
	__u64 registers[32];	/* by DWARF number; on s390x 16 to 31 are the FPRs */
	__u64 start_stack;	/* the stack pointer at the process's first instruction */
	__u64 signature_mask;	/* arm64: the bits of a code pointer that sign it */
	__u64 return_trampoline;
};

/* An executable mapping of a detached address space. Then: the path, if any. */
struct ustack_mapping_record {
	struct ustack_record header;
	__u64 cookie;
	__u64 start;
	__u64 end;
	__u64 offset;
	__u32 path_size;
	__u32 reserved;
};

#define USTACK_CALL_ARGUMENTS	6

/* Memory that a step copied. Then: size bytes, padded with zeroes to a multiple of 8. */
struct ustack_excerpt {
	__u64 address;
	__u32 size;
	__u32 flags;
};

#define USTACK_EXCERPT_FAULT	(1U << 0)	/* the next byte could not be read */
/* It is the path of the descriptor whose number is in address. */
#define USTACK_EXCERPT_DESCRIPTOR (1U << 1)

#define USTACK_CALL_COMPAT	(1U << 0)	/* nr is from a 32-bit table */
#define USTACK_CALL_FAULT	(1U << 1)	/* a late input record may follow */
#define USTACK_CALL_PACKED	(1U << 2)	/* the arguments could not be unpacked */
/* Seen only as it returned: it began before the trace, or seccomp answered it. */
#define USTACK_CALL_ENTRY_MISSED (1U << 3)
#define USTACK_CALL_BEFORE_EXEC	(1U << 4)	/* see USTACK_TRACE_ON_EXEC */

/*
 * A traced thread entered a system call. Then: excerpts. The stack record with the
 * same cookie comes after the call has returned, or its thread has ended.
 * If this record is lost, the call counts as one lost event and has no others.
 */
struct ustack_call_record {
	struct ustack_record header;
	__u64 time;
	__u64 cookie;		/* 0 if no stack will come */
	__u64 arguments[USTACK_CALL_ARGUMENTS];
	__u32 pid;
	__u32 tid;
	__s32 nr;
	__u16 plan;		/* its index in ustack_trace.plans */
	__u16 flags;
	char comm[USTACK_COMM_SIZE];
};

/*
 * The thread's last call returned. Then: excerpts. A late input record has the same
 * form, without a result, and holds what USTACK_STEP_RETRY steps copied.
 */
struct ustack_return_record {
	struct ustack_record header;
	__u64 time;
	__s64 result;
	__u32 tid;		/* as in the call record, though execve may change it */
	__u32 reserved;
};

#define USTACK_THREAD_SUPERSEDED (1U << 0)	/* another thread's execve ended it */

struct ustack_thread_end_record {
	struct ustack_record header;
	__u64 time;
	__u32 pid;
	__u32 tid;
	__u32 status;		/* as from wait() */
	__u32 flags;
};

/* A traced thread takes a signal. Then: the first info_size bytes of its siginfo_t. */
struct ustack_signal_record {
	struct ustack_record header;
	__u64 time;
	__u32 pid;
	__u32 tid;
	__u32 signal;
	__u32 info_size;
};

/* Event records carry kernel frames. */
#define USTACK_SETUP_KERNEL_FRAMES	(1U << 0)
/* Emit state records and hold each sampled task. Needs CAP_SYS_PTRACE. */
#define USTACK_SETUP_VERIFY		(1U << 1)
/* Allows USTACK_IOC_TRACE. Needs CAP_SYS_PTRACE. */
#define USTACK_SETUP_SYSCALLS		(1U << 2)
/*
 * Holds each ELF file as it is announced, so that the reader can open it whatever
 * has become of its path and its process. Release each at once: until then its
 * file system is busy, and so that nobody finds it so, the process that mapped
 * it waits at its exit or execve. A file that is not released within hold_ms, or
 * within the module's wait_ms of that exit, is dropped and counted. Its object is
 * announced again, held, once the reader has made either request below.
 */
#define USTACK_SETUP_FILES		(1U << 3)
/* Stacks come as USTACK_RECORD_PACKED_STACK, whose frames take a third of the room. */
#define USTACK_SETUP_PACKED		(1U << 4)
/* Read the frames that an interpreter runs. Needs CAP_SYS_PTRACE. */
#define USTACK_SETUP_INTERPRETED	(1U << 5)
/* Records name their task's cgroup. */
#define USTACK_SETUP_CGROUPS		(1U << 6)

/* Makes the open file a session, once. It starts enabled. Zero picks a default. */
struct ustack_setup {
	__u32 flags;
	__u32 sources;		/* all */
	__u32 max_depth;	/* USTACK_DEFAULT_DEPTH */
	__u32 ring_size;	/* a power of two; 4 MiB; out: the size in force */
	__u32 wakeup_bytes;	/* a quarter of the ring */
	__u32 hold_ms;		/* 10 s */
	__u64 data_offset;	/* out */
	__u64 map_size;		/* out */
};

#define USTACK_TRIGGER_FREQUENCY	(1U << 0)	/* period is a rate in Hz */
#define USTACK_TRIGGER_INHERIT		(1U << 1)	/* new threads and children too */
#define USTACK_TRIGGER_ON_EXEC		(1U << 2)	/* starts at the task's next execve */
#define USTACK_TRIGGER_EXCLUDE_USER	(1U << 3)
#define USTACK_TRIGGER_EXCLUDE_KERNEL	(1U << 4)
#define USTACK_TRIGGER_CGROUP		(1U << 5)	/* only tasks below cgroup_fd */
#define USTACK_TRIGGER_ONLY_BLOCKED	(1U << 6)	/* only with USTACK_EVENT_BLOCKED */
/* Write wake-up records for the threads that it finds blocked, or that owe a snapshot. */
#define USTACK_TRIGGER_WAKEUPS		(1U << 7)

/* Where a uprobe lies in an allocator: ustack_trigger.allocator. */
#define USTACK_ALLOCATOR_MALLOC		1	/* at the entry of f(size) */
#define USTACK_ALLOCATOR_CALLOC		2	/* f(count, size) */
#define USTACK_ALLOCATOR_REALLOC	3	/* f(block, size) */
#define USTACK_ALLOCATOR_MEMALIGN	4	/* f(alignment, size) */
#define USTACK_ALLOCATOR_POSIX_MEMALIGN	5	/* f(&block, alignment, size) */
#define USTACK_ALLOCATOR_FREE		6	/* f(block) */
#define USTACK_ALLOCATOR_RETURN		7	/* at the return of each of those but free */

/*
 * A perf event whose overflows request stacks. It lasts as long as the session, and
 * one on a CPU comes back with that CPU. EOPNOTSUPP: the counter cannot interrupt.
 * ETIME: it reports its samples later, when their stacks are gone.
 */
struct ustack_trigger {
	__u32 type;		/* PERF_TYPE_: HARDWARE, SOFTWARE, TRACEPOINT, HW_CACHE, RAW */
	__u32 flags;
	__u64 config;		/* as in perf_event_attr */
	__u64 period;
	__s32 tid;		/* one thread; 0 is the caller; -1 is every task on cpu */
	__s32 cpu;		/* -1 is any */
	__s32 cgroup_fd;
	__u32 tag;		/* the caller's own; event records repeat it */
	/* For HARDWARE, HW_CACHE and RAW: the type of one kind of core's PMU, or 0. */
	__u32 pmu;
	__u32 reserved;
	/*
	 * If not 0, the tracepoint is a uprobe in a task's allocator, and period counts
	 * bytes. A sampled call gives an event, whose period is the bytes that it stands
	 * for, and then block records. Needs CAP_SYS_PTRACE.
	 */
	__u32 allocator;
	__u32 reserved2;
};

/*
 * Return at once; the stack record comes when the thread next leaves the kernel.
 * A session may do this USTACK_MAX_TRIGGERS times.
 */
#define USTACK_SNAPSHOT_ON_RESUME	(1U << 0)

/*
 * Takes one thread's stack now, blocked, stopped or running, without waking it.
 * On success its stack record is in the ring; there is no event record, and the
 * thread is not held. ESRCH: no such thread. EINVAL: a kernel thread.
 * ETIMEDOUT: it neither slept nor left the kernel. ENOSPC: the ring is full.
 */
struct ustack_snapshot {
	__s32 tid;
	__u32 timeout_ms;	/* 0 is 1 s; at most USTACK_MAX_HOLD_MS */
	__u64 cookie;		/* out */
	__u32 flags;
	__u32 reserved;
};

/* Names a kernel frame, in a session that has them, as "name+0x1/0x2 [module]". */
struct ustack_kernel_symbol {
	__u64 address;
	char name[512];		/* out; terminated; empty if there is none */
};

/* ENOENT: that task is no longer held, so its memory may have moved on. */
struct ustack_release {
	__u64 cookie;
};

/*
 * USTACK_IOC_OPEN_FILE returns a new read-only, close-on-exec descriptor of a held
 * file. EACCES: the caller may not read it, or another user mapped it and the caller
 * lacks CAP_DAC_READ_SEARCH. Close the descriptor, then USTACK_IOC_RELEASE_FILE.
 * From either, ENOENT: it is not held any more. ESTALE: it has been rewritten since
 * the walk, so what was read from it is of another version; it is released even so.
 */
struct ustack_held_file {
	__u32 object;
	__u32 reserved;
};

/* Reads a held task's memory. Returns how many bytes could be read. */
struct ustack_read_held {
	__u64 cookie;
	__u64 address;
	__u64 buffer;
	__u64 size;
};

#define USTACK_OPERAND_MAXIMUM	0	/* for a count: max_items */
#define USTACK_OPERAND_ARGUMENT	1	/* argument number index */
#define USTACK_OPERAND_RESULT	2	/* 0 at entry and after a failure */
#define USTACK_OPERAND_FIELD	3	/* at offset index in the parent step's item */

/* An unsigned number that a step takes from the call. */
struct ustack_operand {
	__u8 source;
	__u8 size;		/* 4 or 8 */
	__u16 index;
};

#define USTACK_STEP_ARRAY	0
#define USTACK_STEP_TERMINATED	1	/* also ends after an item that is all zero */
/* address is a descriptor; the bytes are those of its path, if all of them fit. */
#define USTACK_STEP_DESCRIPTOR	2

/* When a step of depth 0 runs: ustack_step.when. */
#define USTACK_STEP_ENTRY	(1U << 0)
/* After USTACK_CALL_FAULT, once the kernel has itself touched the call's inputs. */
#define USTACK_STEP_RETRY	(1U << 1)
#define USTACK_STEP_SUCCESS	(1U << 2)
#define USTACK_STEP_FAILURE	(1U << 3)

#define USTACK_MAX_STEP_DEPTH	3

/*
 * Copies count items from address, unless either is 0, into one excerpt. The steps
 * that follow it and are one level deeper then run for each item.
 */
struct ustack_step {
	__u8 kind;
	__u8 when;
	__u8 depth;
	__u8 reserved;
	__u32 item_size;	/* 1 or 8 if terminated */
	__u32 max_items;
	struct ustack_operand address;
	struct ustack_operand count;
};

#define USTACK_MAX_CALL_NR	1023
/* As a plan's nr: the calls that no other plan matches, and all 32-bit ones. */
#define USTACK_OTHER_CALLS	0x7fffffff
#define USTACK_PLAN_IGNORE	(1U << 0)
#define USTACK_MAX_PLAN_STEPS	32

/*
 * What to copy for one system call. Plans with the same nr are adjacent, and the
 * first for which (arguments[match_argument] & match_mask) == match_value applies.
 * If nr_packed is not 0, the real arguments are that many words in memory, at the
 * address in arguments[packed_argument].
 */
struct ustack_plan {
	__u64 match_mask;
	__u64 match_value;
	__s32 nr;
	__u32 first_step;
	__u32 nr_steps;		/* 0 for USTACK_OTHER_CALLS, as are the mask and nr_packed */
	__u8 flags;
	__u8 match_argument;
	__u8 packed_argument;
	__u8 nr_packed;
};

#define USTACK_TRACE_CHILDREN	(1U << 0)	/* new processes too, not only threads */
#define USTACK_TRACE_STACKS	(1U << 1)
/* Until an execve succeeds, report only execve, with USTACK_CALL_BEFORE_EXEC. */
#define USTACK_TRACE_ON_EXEC	(1U << 2)
#define USTACK_TRACE_SIGNALS	(1U << 3)

#define USTACK_MAX_PLANS	4096
#define USTACK_MAX_STEPS	16384
#define USTACK_MAX_CALL_DATA	(1U << 18)

/*
 * Traces the system calls of a process's threads until the session ends. Calls
 * without a plan are ignored. EEXIST: the session has a trace. ESRCH: no such
 * process. EINVAL: a bad plan, a kernel thread, or the session's own process.
 */
struct ustack_trace {
	__u64 plans;		/* the address of nr_plans plans */
	__u64 steps;
	__u32 nr_plans;
	__u32 nr_steps;
	__s32 pid;		/* or any of its threads */
	__u32 flags;
	__u32 max_data;		/* a record's excerpts; at most a quarter of the ring */
	__u32 reserved;
};

/* Once the session is disabled, owed = stacks + lost_stacks + pending. */
struct ustack_session_status {
	__u64 events;		/* event records written */
	__u64 lost_events;	/* the ring was full */
	__u64 refused;		/* events with USTACK_EVENT_REFUSED */
	__u64 owed;		/* distinct cookies handed to this session */
	__u64 stacks;		/* stack records written */
	__u64 lost_stacks;	/* the ring was full */
	__u64 pending;		/* cookies whose task has not left the kernel yet */
	__u64 expired_holds;	/* holds that the deadline ended */
	__u64 throttled;	/* times that perf throttled a trigger */
	__u64 traced_threads;	/* whose system calls are traced now */
	__u64 missed_threads;	/* new ones that there was no memory to trace */
	__u64 ignored_compat;	/* 32-bit calls, if there is no plan for other calls */
	__u64 dropped_files;	/* that could not be held, or were not released in time */
	__u64 forbidden;	/* tasks let go because a security module refused their new program */
};

/* What this kernel, or this build of the module, cannot do. */
#define USTACK_LACKS_VMA_LOCKS		(1U << 0)	/* a walk needs the mmap lock */
#define USTACK_LACKS_MM_VERSION		(1U << 1)	/* a walk looks up each mapping anew */
#define USTACK_LACKS_TRACE		(1U << 2)	/* USTACK_IOC_TRACE gives EOPNOTSUPP */
#define USTACK_LACKS_UPROBES		(1U << 3)
#define USTACK_LACKS_CGROUPS		(1U << 4)
#define USTACK_LACKS_PERF_SECURITY	(1U << 5)	/* no security module is asked about triggers */
#define USTACK_LACKS_PERF_DWARF		(1U << 6)	/* the PMU refuses to copy stacks */
/* At most one of these is set. */
#define USTACK_LACKS_BPF		(1U << 7)
#define USTACK_LACKS_MODULE_BTF		(1U << 8)
#define USTACK_LACKS_KFUNC		(1U << 9)
#define USTACK_LACKS_KFUNC_IN_PROBES	(1U << 10)	/* only tracing and LSM programs have it */

/* The module's counters since it was loaded. Needs no session. */
struct ustack_status {
	__u32 abi_version;
	__u32 consumers;	/* sessions and in-kernel users, now */
	__u64 requests;		/* that got a cookie */
	__u64 cookies;
	__u64 walks;
	__u64 frames;
	__u64 owed;		/* one for each consumer of each cookie */
	__u64 delivered;
	__u64 cancelled;	/* owed to a consumer that left first */
	__u64 refused_busy;	/* too many tasks had requests pending */
	__u64 refused_loop;	/* requests kept a task from returning to user space */
	__u64 flat_lookups;	/* behind the cache of recent rules */
	__u64 direct_lookups;
	__u64 chunks_built;
	__u64 chunks_evicted;
	__u64 cold_reads;
	__u64 cold_timeouts;
	__u64 objects;		/* cached now */
	__u64 table_bytes;	/* in use now */
	__u64 table_budget;
	__u64 table_conflicts;	/* rules taken from .eh_frame because .sframe says otherwise */
	__u64 rule_cache_hits;	/* frames whose rule was in the cache of recent rules */
	__u64 rule_cache_misses;
	__u64 lacks;		/* USTACK_LACKS_ */
};

#define USTACK_IOC_MAGIC		0xe7
#define USTACK_IOC_STATUS		_IOR(USTACK_IOC_MAGIC, 0, struct ustack_status)
#define USTACK_IOC_SETUP		_IOWR(USTACK_IOC_MAGIC, 1, struct ustack_setup)
#define USTACK_IOC_ADD_TRIGGER		_IOW(USTACK_IOC_MAGIC, 2, struct ustack_trigger)
/* While disabled, triggers do nothing; cookies already handed out are answered. */
#define USTACK_IOC_ENABLE		_IO(USTACK_IOC_MAGIC, 3)
#define USTACK_IOC_DISABLE		_IO(USTACK_IOC_MAGIC, 4)
#define USTACK_IOC_SESSION_STATUS	_IOR(USTACK_IOC_MAGIC, 5, struct ustack_session_status)
#define USTACK_IOC_SNAPSHOT		_IOWR(USTACK_IOC_MAGIC, 6, struct ustack_snapshot)
#define USTACK_IOC_RELEASE		_IOW(USTACK_IOC_MAGIC, 7, struct ustack_release)
#define USTACK_IOC_READ_HELD		_IOW(USTACK_IOC_MAGIC, 8, struct ustack_read_held)
#define USTACK_IOC_KERNEL_SYMBOL	_IOWR(USTACK_IOC_MAGIC, 9, struct ustack_kernel_symbol)
#define USTACK_IOC_TRACE		_IOW(USTACK_IOC_MAGIC, 10, struct ustack_trace)
#define USTACK_IOC_OPEN_FILE		_IOW(USTACK_IOC_MAGIC, 11, struct ustack_held_file)
#define USTACK_IOC_RELEASE_FILE		_IOW(USTACK_IOC_MAGIC, 12, struct ustack_held_file)

#endif /* _UAPI_USTACK_H */
