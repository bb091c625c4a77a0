/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records that receipts are made from. A receipt is the signed account of one exec. */
#pragma once

#include <linux/types.h>

#define RECEIPT_RING_BYTES (8 << 20)
#define RECEIPT_PATH_BYTES 4096 /* PATH_MAX */
#define RECEIPT_CHUNK_BYTES 16384
#define RECEIPT_CHUNKS 128 /* 2 MiB, which is ARG_MAX under the usual stack limit */
#define RECEIPT_HOSTNAME_BYTES 64
#define RECEIPT_WAKE_MS 50

enum record_kind {
	RECORD_STRINGS,
	RECORD_EXEC,
	RECORD_EXIT,
};

/* The process was forked from the program that `serial` or `previous` names, and ran no other. */
#define RECORD_FORKED 1
#define RECORD_SCRIPT 2
/* In a running_program: its exec was over quota, so its exit is not sent either. */
#define RECORD_UNSENT 4

struct record_head {
	__u64 serial; /* each exec has the next one, starting at 1 */
	__u32 kind;
	__u32 flags;
};

/* A file with the same identity later on has not been changed in between. */
struct file_identity {
	__u64 inode;
	__u64 size;
	__u64 changed; /* ctime, in ns */
};

/*
 * The program's path, the directory's and the name given to execve follow. RECORD_STRINGS records
 * came before it, with the arguments and then the environment.
 */
struct exec_record {
	struct record_head head;
	__u64 time; /* boot time, in ns */
	__u64 forked;
	__u64 previous;
	__u64 cwd_inode;
	struct file_identity exe;
	struct file_identity script;
	__u32 neighbourhood;
	__u32 pid;
	__u32 parent_pid;
	__u32 uid;
	__u32 euid;
	__u32 uts_namespace;
	__u32 argument_bytes;
	__u32 environment_bytes;
	__u32 exe_fs;
	__u32 cwd_fs;
	__u32 exe_length; /* NO_PREFIX if it could not be spelled */
	__u32 cwd_length;
	char hostname[RECEIPT_HOSTNAME_BYTES];
};

struct exit_record {
	struct record_head head;
	__u64 time;
	__u64 forked;
	__u32 pid;
	__u32 status; /* as wait(2) gives it */
};

/* For each process, the exec that loaded the program it is running. */
struct running_program {
	__u64 serial;
	__u64 exec_id;
	__u32 flags;
	__u32 ended;
};

struct receipt_counters {
	__u64 last_serial;
	__u64 lost;
	__u64 last_wake;
};

/* A neighbourhood that has exceeded a quota, and the user that it ran as. */
struct receipt_loser {
	__u32 neighbourhood;
	__u32 uid;
};

struct receipt_settings {
	__u64 epoch; /* tells these maps' serials from those of earlier loads */
	__u64 key_inode;
	__u32 key_size;
	__u32 key_fs;
};

#define CHANGE_COUNTERS (1 << 17)

/* An inode's index in each array is its number modulo CHANGE_COUNTERS. */
struct change_counts {
	__u32 changes[CHANGE_COUNTERS];
	__u32 mappings[CHANGE_COUNTERS]; /* shared and writable, whose stores need not set ctime */
};
