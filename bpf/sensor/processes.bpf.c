// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Events for fork, exec and exit.
 *
 * Guarantees: threads and kernel threads cause no event. A child is followed only if its fork was
 * within its parent's rate limit, so in a storm each hook makes one look-up and returns. A program
 * that is not followed is taken up as soon as it forks or gets a reply from the network.
 */

#include "events.h"
#include "programs.h"

SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct sensor_event event = {.kind = SENSOR_FORK, .parent = this_process()};
	struct process *process;

	event.pid = pid_of(child);
	if (event.pid == event.parent)
		return 0;
	process = find_process(event.parent);
	/* A subshell in a storm is no program of its own, and gets no fresh burst. */
	if (!process &&
	    !(BPF_CORE_READ(parent, group_leader, flags) & (PF_KTHREAD | PF_FORKNOEXEC)))
		process = follow_late(event.parent);
	if (!process || !is_within(&process->starts))
		return 0;
	follow(event.pid);
	if (BPF_CORE_READ(child, cred, user_ns) != BPF_CORE_READ(parent, cred, user_ns))
		event.traits |= TRAIT_SANDBOXED;
	emit_with_counters(&event);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_pid, struct linux_binprm *bprm)
{
	struct sensor_event event = {.pid = this_process()};
	struct process *process = find_process(event.pid);

	if (!process || !is_within(&process->starts))
		return 0;
	event.arguments = BPF_CORE_READ(bprm, argc);
	event.variables = BPF_CORE_READ(bprm, envc);
	if (runs_interpreter(bprm))
		event.traits = TRAIT_SCRIPT;
	report_program(&event);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct sensor_event event = {.kind = SENSOR_EXIT, .pid = this_process()};
	__u32 pid = event.pid;

	if (!find_process(pid) || BPF_CORE_READ(task, signal, live.counter))
		return 0;
	bpf_map_delete_elem(&followed, &pid);
	if (BPF_CORE_READ(task, exit_code))
		event.traits = TRAIT_FAILED;
	emit_with_counters(&event);
	return 0;
}
