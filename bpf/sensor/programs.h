/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Describes the program that a process runs: its descriptors, and the shape of its arguments.
 *
 * Guarantees: no argument leaves the kernel.
 *
 * Known gaps: only the first DESCRIPTORS_READ descriptors and ARGUMENTS_READ arguments are
 * examined.
 */
#pragma once

#include "contents.h"
#include "events.h"

#define DESCRIPTORS_READ 32 /* WebKit hands its helpers sockets as high as 21 */
#define PIECES_READ 32
#define PIECE_BYTES 48

#define TTY_MAJOR 4
#define TTYAUX_MAJOR 5
#define FIRST_PTY_MAJOR 136
#define LAST_PTY_MAJOR 143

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
	struct file **files = BPF_CORE_READ(task, files, fdt, fd);

	for (__u32 descriptor = 0; descriptor < sizeof(event->streams); descriptor++) {
		struct file *file = file_at(task, descriptor);

		event->streams[descriptor] =
			stream_of((__u64)file) |
			(file == file_at(parent, descriptor) ? STREAM_SHARED : 0);
	}
	for (__u32 descriptor = sizeof(event->streams); descriptor < DESCRIPTORS_READ;
	     descriptor++) {
		__u64 file = 0;
		int stream;

		bpf_probe_read_kernel(&file, sizeof(file), files + descriptor);
		stream = stream_of(file);
		event->channels += stream == STREAM_PIPE || stream == STREAM_UNIX_SOCKET;
	}
}

struct argument_scan {
	__u64 cursor;
	__u64 end;
	struct sensor_event *event;
	__u32 index;
	__u32 length; /* of this argument's earlier pieces */
	bool is_option;
	bool only_options; /* since the program's name */
	bool saw_c;	   /* one of those options ends in c */
};

#define ENDS_IN_C(at) (piece[at] == 'c' && size == (at) + 2)

/* Reads an argument in pieces, since a whole one would not fit on the stack. */
static long scan_piece(__u32 round, struct argument_scan *scan)
{
	struct sensor_event *event = scan->event;
	char piece[PIECE_BYTES];
	__u64 tail = 0;
	long size;
	int content;

	size = bpf_probe_read_user_str(piece, sizeof(piece), (void *)scan->cursor);
	if (size <= 0)
		return 1;
	if (!scan->length) {
		scan->is_option = scan->index && piece[0] == '-';
		if (scan->is_option)
			scan->saw_c |= ENDS_IN_C(1) || ENDS_IN_C(2) || ENDS_IN_C(3);
		else if (scan->only_options && scan->saw_c &&
			 (size == sizeof(piece) || scan->cursor + size >= scan->end))
			event->traits |= TRAIT_COMMAND_STRING;
	}
	if (event->traits & TRAIT_COMMAND_STRING)
		return 1;
	scan->cursor += size - 1;
	scan->length += size - 1;
	if (size == sizeof(piece))
		return 0;

	event->options += scan->is_option;
	if (scan->index && !scan->is_option) {
		scan->only_options = false;
		bpf_probe_read_user(&tail, sizeof(tail), (void *)scan->cursor - sizeof(tail));
		content = content_of(tail, scan->length);
		/* An interpreter's first argument is the program's own name. */
		if (scan->index > 1 || content != CONTENT_SCRIPT)
			event->contents |= 1 << (content & 15);
	}
	scan->index++;
	scan->length = 0;
	return ++scan->cursor >= scan->end;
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

/* Fills in an exec event for the current process, and sends it. */
__noinline int report_program(struct sensor_event *event)
{
	struct task_struct *task = current_task();
	struct task_struct *parent = BPF_CORE_READ(task, real_parent);
	struct inode *program = BPF_CORE_READ(task, mm, exe_file, f_inode);
	struct argument_scan scan = {
		.cursor = BPF_CORE_READ(task, mm, arg_start),
		.end = BPF_CORE_READ(task, mm, arg_end),
		.event = event,
		.only_options = true,
	};

	if (!event)
		return 0;
	event->kind = SENSOR_EXEC;
	event->parent = pid_of(parent);
	event->program =
		BPF_CORE_READ(program, i_ino) * 0x9e3779b1 + BPF_CORE_READ(program, i_sb, s_dev);
	event->argument_bytes = scan.end - scan.cursor;
	event->traits |= traits_of((__u64)BPF_CORE_READ(task, group_leader));
	bpf_loop(PIECES_READ, scan_piece, &scan, 0);
	if (!event->arguments)
		event->arguments = scan.index;
	describe_descriptors(event, task, parent);
	emit(event);
	return 0;
}

/* Starts to follow the current process, whose exec was not reported. */
static __always_inline struct process *follow_late(__u32 pid)
{
	struct sensor_event event = {.pid = pid, .traits = TRAIT_LATE};

	if (!pid)
		return NULL;
	follow(pid);
	report_program(&event);
	return find_process(pid);
}
