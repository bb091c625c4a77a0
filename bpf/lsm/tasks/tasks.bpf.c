// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which neighbourhood each task is in.
 *
 * Guarantees: a task has its parent's neighbourhood before it first runs, or the fork fails, and
 * keeps it until it is freed. By itself it can only join a neighbourhood that is nested in its own
 * and that the daemon made for its pid, so it cannot leave.
 *
 * Known gaps: a process that an outside service starts on a task's behalf is no descendant, and
 * inherits nothing.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../../include/pids.h"
#include "../config/stamps.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"

SEC("lsm/task_alloc")
int BPF_PROG(inherit_membership, struct task_struct *task)
{
	__u32 id = current_neighbourhood();
	__u64 key = (__u64)task;
	long error;

	if (!id)
		return 0;
	error = bpf_map_update_elem(&members, &key, &id, BPF_NOEXIST);
	if (!error)
		count_member(id, 1);
	/* During an upgrade two copies of this program run, and the first has done it. */
	if (!error || neighbourhood_of(task) == id)
		return 0;
	count_shortage(SHORTAGE_TASKS);
	return -EAGAIN;
}

SEC("lsm/task_free")
int BPF_PROG(drop_membership, struct task_struct *task)
{
	__u32 id = neighbourhood_of(task);
	__u64 key = (__u64)task;

	if (id && !bpf_map_delete_elem(&members, &key))
		count_member(id, -1);
	return 0;
}

static __always_inline int describe_status(void)
{
	__u32 applied = live_generation(POLICY_APPLIED);
	struct table_header *header = applied ? find_header(applied) : NULL;
	__u32 status = 0;

	if (header)
		status |= header->enforces ? STATUS_APPLIED | STATUS_ENFORCING : STATUS_APPLIED;
	if (live_generation(POLICY_DRY_RUN))
		status |= STATUS_DRY_RUN;
	if (current_neighbourhood())
		status |= STATUS_CALLER_TAGGED;
	return as_error(STATUS_ERRNO + status);
}

/*
 * `agentguard run` calls prctl(PRCTL_JOIN) before its exec. The errno JOINED proves to it that the
 * kernel calls these hooks.
 */
SEC("lsm/task_prctl")
int BPF_PROG(join_neighbourhood, int option, unsigned long wanted)
{
	struct neighbourhood *neighbourhood;
	__u32 id = wanted, outer;

	/* An outsider's own system may run another copy of these programs. */
	if ((option != PRCTL_STAMP && option != PRCTL_JOIN) || is_outsider())
		return 0;
	if (option == PRCTL_STAMP)
		return as_error(stamp_descriptor(wanted));
	if (!id)
		return describe_status();
	neighbourhood = find_neighbourhood(id);
	if (!neighbourhood || neighbourhood->creator != current_pid())
		return -ESRCH;
	outer = current_neighbourhood();
	if (outer != (neighbourhood->depth > 1
			      ? neighbourhood->lineage[BOUND(neighbourhood->depth - 2, MAX_NESTING)]
			      : 0))
		return -EPERM;
	if (!occupy(id) || move_task((__u64)current_task(), outer, id))
		return -EAGAIN;
	/* Cleared last, or the daemon could see a neighbourhood that is joined and has no task. */
	neighbourhood->creator = 0;
	return -JOINED;
}
