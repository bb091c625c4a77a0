// SPDX-License-Identifier: GPL-2.0-or-later
/* Tags and untags processes that already run. Reading the pinned iterator makes the moves, and
 * lists every task. */

#define PF_KTHREAD 0x00200000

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
	row.pid = BPF_CORE_READ(task, tgid);
	row.parent = BPF_CORE_READ(task, real_parent, tgid);
	row.uid = BPF_CORE_READ(task, real_cred, uid.val);
	move = bpf_map_lookup_elem(&moves, &row.pid);
	if (move && move->started == row.started && move->from == neighbourhood_of(task))
		move_task((__u64)task, move->from, move->to);
	row.neighbourhood = neighbourhood_of(task);
	bpf_seq_write(ctx->meta->seq, &row, sizeof(row));
	return 0;
}

/*
 * A task inherits before the iterator can see it. If its parent moved in between, it follows here,
 * before it first runs. If its parent moves later, the iterator's next pass finds it.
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
