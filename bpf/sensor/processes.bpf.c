// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Events for fork, exec and exit.
 *
 * Guarantees: threads and kernel threads cause no event. Arguments are read only to test for the
 * shape `-c STRING`, and never leave the kernel.
 *
 * Known gaps: only the first DESCRIPTORS_READ descriptors are examined, and a command line of over
 * ARGUMENTS_READ arguments never counts as `-c STRING`.
 */

#include "../include/kernel.h"
#include "../include/sensor_abi.h"
#include "connections.h"
#include "events.h"

#define ANCESTORS 3	    /* a command may be forked by a shell that the caller keeps running */
#define DESCRIPTORS_READ 12 /* past these, what a program inherits is rarely meant for it */
#define ARGUMENTS_READ 5
#define ARGUMENT_BYTES 128

#define TTY_MAJOR 4
#define TTYAUX_MAJOR 5
#define FIRST_PTY_MAJOR 136
#define LAST_PTY_MAJOR 143

static __always_inline struct file *file_at(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	/* No bounds check: an fdtable always has at least 32 entries. */
	bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

__noinline int stream_of(__u64 address)
{
	struct file *file = (struct file *)address;
	struct socket *socket;
	__u32 major;

	if (!file)
		return STREAM_CLOSED;
	switch (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) {
	case S_IFIFO:
		return STREAM_PIPE;
	case S_IFSOCK:
		socket = BPF_CORE_READ(file, private_data);
		return BPF_CORE_READ(socket, sk, __sk_common.skc_family) == AF_UNIX
			       ? STREAM_UNIX_SOCKET
			       : STREAM_NETWORK_SOCKET;
	case S_IFCHR:
		major = BPF_CORE_READ(file, f_inode, i_rdev) >> 20;
		return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
				       (major >= FIRST_PTY_MAJOR && major <= LAST_PTY_MAJOR)
			       ? STREAM_TERMINAL
			       : STREAM_DEVICE;
	}
	return STREAM_FILE;
}

static __always_inline void describe_descriptors(struct sensor_event *event,
						 struct task_struct *task,
						 struct task_struct *parent)
{
	for (__u32 descriptor = 0; descriptor < sizeof(event->streams); descriptor++) {
		struct file *file = file_at(task, descriptor);

		event->streams[descriptor] =
			stream_of((__u64)file) |
			(file == file_at(parent, descriptor) ? STREAM_SHARED : 0);
	}
	for (__u32 descriptor = sizeof(event->streams); descriptor < DESCRIPTORS_READ;
	     descriptor++) {
		int stream = stream_of((__u64)file_at(task, descriptor));

		event->channels += stream == STREAM_PIPE || stream == STREAM_UNIX_SOCKET;
	}
}

#define ENDS_IN_C(at) (argument[at] == 'c' && size == (at) + 2)

/* Whether the arguments are short options, one of which ends in c, and then one more. */
__noinline int ends_in_command_string(__u64 cursor, __u32 count)
{
	char argument[ARGUMENT_BYTES] = {};
	bool announced = false;

	if (count > ARGUMENTS_READ)
		return false;
	for (__u32 index = 0; index + 1 < count && index < ARGUMENTS_READ; index++) {
		long size = bpf_probe_read_user_str(argument, sizeof(argument), (void *)cursor);

		if (size <= 0 || size == sizeof(argument) || (index && argument[0] != '-'))
			return false;
		announced |= index && (ENDS_IN_C(1) || ENDS_IN_C(2) || ENDS_IN_C(3));
		cursor += size;
	}
	return announced;
}

/* Returns the TRAIT_* bits for how a task differs from its parent. */
__noinline int traits_of(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct task_struct *parent = BPF_CORE_READ(task, real_parent);
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	int traits = 0;

#define DIFFERS(...) (BPF_CORE_READ(task, __VA_ARGS__) != BPF_CORE_READ(parent, __VA_ARGS__))
	if (BPF_CORE_READ(task, signal, pids[PIDTYPE_SID]) == pid)
		traits |= TRAIT_SESSION_LEADER;
	if (BPF_CORE_READ(task, signal, pids[PIDTYPE_PGID]) == pid)
		traits |= TRAIT_GROUP_LEADER;
	if (BPF_CORE_READ(task, signal, tty))
		traits |= TRAIT_HAS_TERMINAL;
	if (DIFFERS(seccomp.filter) || DIFFERS(cred, user_ns))
		traits |= TRAIT_SANDBOXED;
	if (DIFFERS(cred, uid.val))
		traits |= TRAIT_OTHER_USER;
	if (!DIFFERS(mm, exe_file, f_inode))
		traits |= TRAIT_SAME_PROGRAM;
	if (DIFFERS(fs, pwd.dentry))
		traits |= TRAIT_OTHER_DIRECTORY;
#undef DIFFERS
	return traits;
}

SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct sensor_event event = {.kind = SENSOR_FORK, .pid = BPF_CORE_READ(child, tgid)};
	struct task_struct *ancestor = parent;

	event.parent = BPF_CORE_READ(parent, tgid);
	if (event.pid == event.parent || BPF_CORE_READ(child, flags) & PF_KTHREAD)
		return 0;
	for (int level = 0; level < ANCESTORS; level++) {
		report_open_connections(BPF_CORE_READ(ancestor, tgid));
		ancestor = BPF_CORE_READ(ancestor, real_parent);
	}
	event.threads = BPF_CORE_READ(parent, signal, live.counter);
	if (BPF_CORE_READ(parent, pid) != event.parent)
		event.traits |= TRAIT_SIDE_THREAD;
	if (BPF_CORE_READ(child, cred, user_ns) != BPF_CORE_READ(parent, cred, user_ns))
		event.traits |= TRAIT_SANDBOXED;
	emit(&event);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_pid, struct linux_binprm *bprm)
{
	struct sensor_event event = {.kind = SENSOR_EXEC, .pid = BPF_CORE_READ(task, tgid)};
	struct task_struct *parent = BPF_CORE_READ(task, real_parent);
	struct inode *program = BPF_CORE_READ(task, mm, exe_file, f_inode);
	__u64 arguments = BPF_CORE_READ(task, mm, arg_start);

	event.parent = BPF_CORE_READ(parent, tgid);
	event.program =
		BPF_CORE_READ(program, i_ino) * 0x9e3779b1 + BPF_CORE_READ(program, i_sb, s_dev);
	event.arguments = BPF_CORE_READ(bprm, argc);
	event.argument_bytes = BPF_CORE_READ(task, mm, arg_end) - arguments;
	event.variables = BPF_CORE_READ(bprm, envc);
	event.traits = traits_of((__u64)task);
	if (ends_in_command_string(arguments, BPF_CORE_READ(bprm, argc)))
		event.traits |= TRAIT_COMMAND_STRING;
	if (BPF_CORE_READ(bprm, interp) != BPF_CORE_READ(bprm, filename))
		event.traits |= TRAIT_SCRIPT;
	describe_descriptors(&event, task, parent);
	emit(&event);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct sensor_event event = {.kind = SENSOR_EXIT, .pid = BPF_CORE_READ(task, tgid)};

	if (BPF_CORE_READ(task, signal, live.counter) || BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return 0;
	report_open_connections(event.pid);
	bpf_map_delete_elem(&callers, &event.pid);
	if (BPF_CORE_READ(task, exit_code))
		event.traits = TRAIT_FAILED;
	emit(&event);
	return 0;
}
