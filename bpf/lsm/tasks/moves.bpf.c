// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Moves running processes between neighbourhoods. The daemon fills `moves` and reads the pinned
 * iterator, which makes the moves and lists every task.
 *
 * Guarantees: a child that is forked during a move follows its parent, or shows in the next pass.
 *
 * Known gaps: a process keeps the descriptors and mappings that it had before it was moved.
 */

#include "../../include/kernel.h"
#include "../../include/match_abi.h"
#include "../../include/pids.h"
#include "../core/maps.h"
#include "../core/origins.h"

HASH(moves, __u32, struct move, MAX_MOVES);

/* The iterator holds the task, so it cannot be freed between the move and the count. */
SEC("iter/task")
int list_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = (struct task_struct *)address_of(ctx->task);
	struct task_row row;
	struct move *move;

	if (!task || BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return 0;
	row.started = BPF_CORE_READ(task, group_leader, start_boottime);
	row.pid = pid_of(task);
	row.parent = pid_of(BPF_CORE_READ(task, real_parent));
	row.uid = BPF_CORE_READ(task, real_cred, uid.val);
	row.thread = thread_id_of(task);
	row.has_exited = BPF_CORE_READ(task, exit_state) != 0;
	move = bpf_map_lookup_elem(&moves, &row.pid);
	if (move && move->started == row.started && move->from == neighbourhood_of(task))
		move_task((__u64)task, move->from, move->to);
	row.neighbourhood = neighbourhood_of(task);
	bpf_seq_write(ctx->meta->seq, &row, sizeof(row));
	return 0;
}

/*
 * task_alloc runs before the iterator can see the child. If the parent was moved in between, the
 * child follows here, before it first runs. If the parent moves later, the next pass finds both.
 */
static __always_inline int follow_moved_parent(struct task_struct *parent,
					       struct task_struct *child, __u32 copy)
{
	__u32 inherited = neighbourhood_of(child), now = neighbourhood_of(parent);

	if (inherited != now)
		move_task((__u64)child, inherited, now);
	return 0;
}

TRACEPOINT("raw_tp/sched_process_fork", follow_moved_parent, (void *)ctx[0], (void *)ctx[1])
