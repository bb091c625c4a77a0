/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pids as the daemon and its users see them. Under WSL2 each distribution has a PID namespace of
 * its own. A task outside the daemon's has pid 0, and is never tagged.
 */
#pragma once

#include "kernel.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc
#define MAX_PID_LEVEL 32

/* An inode number, set at load. The verifier sees a constant, and drops the branch not taken. */
const volatile __u32 pid_namespace SEC(".rodata.pids") = INITIAL_PID_NAMESPACE;

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* The kernel's pid_nr_ns(). */
__noinline int number_in_namespace(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	__u32 depth = BPF_CORE_READ(pid, level);

	for (__u32 level = 1; level <= depth && level <= MAX_PID_LEVEL; level++) {
		struct upid *upid = upid_at(pid, level);

		if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline bool sees_every_task(void)
{
	return pid_namespace == INITIAL_PID_NAMESPACE;
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	if (sees_every_task())
		return BPF_CORE_READ(task, tgid);
	return number_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

/* For a pointer that the verifier has the type of. A direct load needs no helper call. */
static __always_inline __u32 pid_of_typed(struct task_struct *task)
{
	return sees_every_task() ? task->tgid : pid_of(task);
}

static __always_inline __u32 thread_id_of(struct task_struct *task)
{
	if (sees_every_task())
		return BPF_CORE_READ(task, pid);
	return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

/* bpf_get_current_pid_tgid() is not offered to packet programs. */
static __always_inline __u32 current_pid(void)
{
	return pid_of(current_task());
}

static __always_inline bool is_outsider(void)
{
	return !sees_every_task() && !current_pid();
}
