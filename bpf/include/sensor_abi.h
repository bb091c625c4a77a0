/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of the classifier's sensor. Nothing of it is pinned, so it has no ABI version. */
#pragma once

#include <linux/types.h>

enum sensor_kind {
	SENSOR_FORK,
	SENSOR_EXEC,
	SENSOR_EXIT,
	SENSOR_LISTEN,
	SENSOR_CONNECT,
	SENSOR_TRAFFIC,
	SENSOR_CLOSE,
};

/* What descriptor 0, 1 or 2 refers to. */
enum stream {
	STREAM_CLOSED,
	STREAM_DEVICE,
	STREAM_TERMINAL,
	STREAM_PIPE,
	STREAM_UNIX_SOCKET,
	STREAM_NETWORK_SOCKET,
	STREAM_FILE,
};

/* Set if the descriptor refers to the same struct file as the parent's does. */
#define STREAM_SHARED 0x80

#define TRAIT_COMMAND_STRING 1 /* its arguments end as a shell's do: -c STRING */
#define TRAIT_SESSION_LEADER 2
#define TRAIT_GROUP_LEADER 4
#define TRAIT_HAS_TERMINAL 8
#define TRAIT_SANDBOXED 16 /* a seccomp filter or user namespace that its parent lacks */
#define TRAIT_OTHER_USER 32
#define TRAIT_SAME_PROGRAM 64 /* as its parent */
#define TRAIT_SCRIPT 128
#define TRAIT_SIDE_THREAD 256 /* forked by a thread other than the first */
#define TRAIT_FAILED 512
#define TRAIT_OTHER_DIRECTORY 1024

struct sensor_event {
	__u64 time; /* CLOCK_MONOTONIC, in ns */
	__u64 sent; /* on the connection so far */
	__u64 received;
	__u32 pid;
	__u32 parent;
	__u32 connection;
	__u32 program; /* a hash of the executable's inode number and device */
	__u32 argument_bytes;
	__u16 arguments;
	__u16 variables;
	__u16 threads; /* at a fork, the parent's */
	__u16 traits;
	__u8 kind;
	__u8 streams[3];
	__u8 channels; /* pipes and sockets among the next few descriptors */
	__u8 unused[7];
};
