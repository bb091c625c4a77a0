/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decision about signalling or tracing another process, and the capabilities that skip it. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/pids.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/report.h"
#include "../core/views.h"

#define CAP_SYS_ADMIN 21
#define CAP_PERFMON 38

static __always_inline __u64 host_capabilities(const struct cred *cred)
{
	__u64 permitted = 0;

	if (!BPF_CORE_READ(cred, user_ns, level))
		bpf_core_read(&permitted, sizeof(permitted), &cred->cap_permitted);
	return permitted;
}

/* The kernel's perfmon_capable(). */
static __always_inline bool may_monitor_all(void)
{
	struct task_struct *task = current_task();

	return host_capabilities(BPF_CORE_READ(task, cred)) &
	       (1ULL << CAP_SYS_ADMIN | 1ULL << CAP_PERFMON);
}

/*
 * Denies reaching a task outside the caller's limited neighbourhood. That includes a task in an
 * enclosing one, which has fewer limits.
 */
static __always_inline int check_reach(struct task_struct *target, __u32 reason, bool quiet)
{
	__u32 id = current_neighbourhood();
	__u32 target_id;
	struct decision *d;

	if (!id)
		return 0;
	target_id = neighbourhood_of(target);
	if (target_id == id)
		return 0;
	d = begin(id);
	if (!d)
		return undecided();
	d->act.target_kind = TARGET_PROCESS;
	d->act.number = pid_of(target);
	deny_in_all_views(d, VERB_GUARD, reason, shared_depth(id, target_id));
	if (quiet)
		keep_quiet(d);
	return conclude(d);
}

/* The task that an inode of /proc describes, or NULL. */
static __always_inline struct task_struct *task_of_proc_entry(struct inode *inode)
{
	struct proc_inode *entry = CONTAINER(inode, struct proc_inode, vfs_inode);
	struct hlist_node *link = BPF_CORE_READ(entry, pid, tasks[0].first);

	return link ? CONTAINER(link, struct task_struct, pid_links) : NULL;
}

/* The files that proc_mem_open() serves for reading. */
__noinline int shows_memory(__u64 name_address)
{
	char name[16] = {};

	if (bpf_probe_read_kernel_str(name, sizeof(name), (void *)name_address) < 0)
		return true;
#define IS(text) !bpf_strncmp(name, sizeof(text), text)
	return IS("environ") || IS("auxv") || IS("maps") || IS("smaps") || IS("smaps_rollup") ||
	       IS("numa_maps") || IS("pagemap");
#undef IS
}

/*
 * Newer kernels let a perfmon_capable() task open those files even if ptrace_access_check denied
 * it, so the check is repeated at open. Returns a positive errno, or 0.
 */
__noinline int guard_proc_entry(__u64 address)
{
	struct dentry *dentry = (struct dentry *)address;
	struct task_struct *target = task_of_proc_entry(BPF_CORE_READ(dentry, d_inode));

	if (!BPF_CORE_READ(target, mm) || !may_monitor_all() ||
	    !shows_memory((__u64)BPF_CORE_READ(dentry, d_name.name)))
		return 0;
	return -check_reach(target, REASON_TRACE, false);
}
