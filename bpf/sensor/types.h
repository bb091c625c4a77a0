/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's fields that only the sensor reads. libbpf ignores a name's ___suffix. */
#pragma once

#include "../include/kernel_types.h"

#define PF_FORKNOEXEC 0x40

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_io_accounting {
	__u64 rchar;
	__u64 wchar;
};

struct task_struct___sensor {
	struct task_io_accounting ioac;
};

struct mm_struct___sensor {
	unsigned long exec_vm;
};

struct tty_struct___sensor {
	void *disc_data;
};

struct n_tty_data {
	unsigned long read_head;
};

struct pipe_inode_info {
	unsigned int head;
};

struct sock___sensor {
	__u32 sk_max_ack_backlog;
};

struct tcp_sock___sensor {
	__u32 copied_seq;
	__u32 snd_una;
};

#pragma clang attribute pop
