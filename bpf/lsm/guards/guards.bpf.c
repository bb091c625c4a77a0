// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Guards on other processes and on the kernel.
 *
 * Guarantees: a task in a limited neighbourhood, even as root, cannot signal, trace or set the
 * rlimits of a process outside that neighbourhood, call bpf(2), load a module or a kernel, or do
 * what lockdown forbids.
 *
 * Known gaps: it can still see other processes, and compete with them for CPU and memory.
 * agentguard's own files are not guarded here, but by path rules that the compiler adds to every
 * policy.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/pids.h"
#include "../core/maps.h"
#include "../core/report.h"
#include "processes.h"

#define PTRACE_MODE_NOAUDIT 0x04
#define F_SETOWN 8
#define F_SETOWN_EX 15

/* With `cred`, a driver is sending on another task's behalf. Signal 0 only asks who is there. */
SEC("lsm/task_kill")
int BPF_PROG(on_signal, struct task_struct *target, void *info, int signal, const struct cred *cred)
{
	return signal && is_null(cred) ? check_reach(target, REASON_SIGNAL, false) : 0;
}

/* A low limit on CPU time kills as surely as a signal. */
SEC("lsm/task_setrlimit")
int BPF_PROG(on_set_limit, struct task_struct *target)
{
	if (pid_of(target) == current_pid())
		return 0;
	return check_reach(target, REASON_SIGNAL, false);
}

/* Also process_vm_readv, pidfd_getfd, setns, and mem, environ, fd and root under /proc. */
SEC("lsm/ptrace_access_check")
int BPF_PROG(on_trace, struct task_struct *target, unsigned int mode)
{
	return check_reach(target, REASON_TRACE, mode & PTRACE_MODE_NOAUDIT);
}

static __always_inline int check_guard(__u32 reason)
{
	__u32 id = current_neighbourhood();

	return id ? refuse(id, reason, NULL, NULL) : 0;
}

static __always_inline bool is_own_pid(int number)
{
	struct task_struct *task = current_task();
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *innermost = upid_at(pid, BPF_CORE_READ(pid, level));

	return number == BPF_CORE_READ(innermost, nr);
}

/*
 * The pid that F_SETOWN names gets any signal that F_SETSIG chooses, and file_send_sigiotask does
 * not know who set that up. F_SETOWN_EX has its pid in user memory, so it is always denied.
 */
SEC("lsm/file_fcntl")
int BPF_PROG(on_fcntl, struct file *file, unsigned int command, unsigned long owner)
{
	if (command == F_SETOWN_EX || (command == F_SETOWN && (int)owner && !is_own_pid(owner)))
		return check_guard(REASON_SIGNAL);
	return 0;
}

SEC("lsm/bpf")
int BPF_PROG(on_bpf)
{
	return check_guard(REASON_BPF);
}

/* With CAP_PERFMON or CAP_SYS_ADMIN, perf samples any process without ptrace_access_check. */
SEC("lsm/perf_event_open")
int BPF_PROG(on_perf)
{
	return may_monitor_all() ? check_guard(REASON_TRACE) : 0;
}

/*
 * init_module and kexec_load. Only firmware is allowed, since a driver may load it in the caller's
 * context. So any kind that a later kernel adds is denied.
 */
SEC("lsm/kernel_load_data")
int BPF_PROG(on_load_code, int kind)
{
	if (kind == bpf_core_enum_value(enum kernel_load_data_id, LOADING_FIRMWARE))
		return 0;
	return check_guard(REASON_KERNEL);
}

/* The same for finit_module, compressed or not, and kexec_file_load. */
SEC("lsm/kernel_read_file")
int BPF_PROG(on_load_code_file, struct file *file, int kind)
{
	if (kind == bpf_core_enum_value(enum kernel_read_file_id, READING_FIRMWARE))
		return 0;
	return check_guard(REASON_KERNEL);
}

/*
 * All that the kernel's lockdown would refuse: kcore, I/O ports, MSRs, kprobes, debugfs and more.
 */
SEC("lsm/locked_down")
int BPF_PROG(on_lockdown)
{
	return check_guard(REASON_KERNEL);
}
