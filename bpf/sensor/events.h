/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sensor's ring buffer, the processes that it follows, and their rate limits. None is pinned.
 */
#pragma once

#include "../include/kernel.h"
#include "../include/sensor_abi.h"
#include "../include/pids.h"
#include "types.h"

/* A program shows what it is in its first acts, so each may report a burst and then a trickle. */
#define BURST 64
#define EVENT_INTERVAL_NS 250000000ULL
#define PAGES_PER_MIB_SHIFT 8

/* Each limit is the time at which the process will have its whole burst again. */
struct process {
	__u64 starts;
	__u64 requests;
	__u64 creations;
	__u64 received;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} events SEC(".maps");

/* By pid. Before 6.15, one program's use of task storage can make another's look-up fail. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u32);
	__type(value, struct process);
	__uint(max_entries, 8192);
} followed SEC(".maps");

static __always_inline __u32 this_process(void)
{
	return sees_every_task() ? bpf_get_current_pid_tgid() >> 32 : current_pid();
}

static __always_inline struct process *find_process(__u32 pid)
{
	return bpf_map_lookup_elem(&followed, &pid);
}

static __always_inline void follow(__u32 pid)
{
	struct process fresh = {};

	bpf_map_update_elem(&followed, &pid, &fresh, BPF_ANY);
}

/* Whether one more event is within a limit. Threads that race here gain an event at most. */
static __always_inline bool is_within(__u64 *limit)
{
	__u64 now = bpf_ktime_get_ns();
	__u64 refilled = *limit > now ? *limit : now;

	if (refilled - now >= BURST * EVENT_INTERVAL_NS)
		return false;
	*limit = refilled + EVENT_INTERVAL_NS;
	return true;
}

/* The reader polls, so that no fork pays for waking it. What does not fit is dropped. */
static __always_inline void emit(struct sensor_event *event)
{
	event->time = bpf_ktime_get_ns();
	bpf_ringbuf_output(&events, event, sizeof(*event), BPF_RB_NO_WAKEUP);
}

static __always_inline struct file *file_at(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	/* No bounds check: an fdtable always has at least 32 entries. */
	bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

static __always_inline __u16 input_position(struct task_struct *task)
{
	struct tty_struct___sensor *terminal = (void *)BPF_CORE_READ(task, signal, tty);
	struct n_tty_data *typed = BPF_CORE_READ(terminal, disc_data);
	struct file *input = file_at(task, 0);
	struct pipe_inode_info *pipe = NULL;

	if ((BPF_CORE_READ(input, f_inode, i_mode) & S_IFMT) == S_IFIFO)
		pipe = BPF_CORE_READ(input, private_data);
	/* A read through NULL gives 0. */
	return BPF_CORE_READ(typed, read_head) + BPF_CORE_READ(pipe, head);
}

/* Adds the current process's counters to an event, and sends it. */
__noinline int emit_with_counters(struct sensor_event *event)
{
	struct task_struct *task = current_task();
	struct task_struct___sensor *first = (void *)BPF_CORE_READ(task, group_leader);
	struct mm_struct___sensor *memory = (void *)BPF_CORE_READ(task, mm);

	if (!event)
		return 0;
	event->threads = BPF_CORE_READ(task, signal, live.counter);
	event->code = BPF_CORE_READ(memory, exec_vm) >> PAGES_PER_MIB_SHIFT;
	event->input_position = input_position(task);
	if (bpf_core_field_exists(first->ioac.rchar)) {
		event->read = BPF_CORE_READ(first, ioac.rchar);
		event->written = BPF_CORE_READ(first, ioac.wchar);
	}
	if ((void *)task != first)
		event->traits |= TRAIT_SIDE_THREAD;
	emit(event);
	return 0;
}
