/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of the classifier's sensor. Nothing of it is pinned, so it has no ABI version. */
#pragma once

#include <linux/types.h>

enum sensor_kind {
	SENSOR_FORK,
	SENSOR_EXEC,
	SENSOR_EXIT,
	SENSOR_LISTEN,
	SENSOR_REQUEST, /* the reply to what it sent on an outgoing TCP connection has begun */
	SENSOR_CREATE,	/* it creates a file or a directory, or renames one */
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
#define TRAIT_LATE 2048 /* an exec that is reported only once the program does more */
#define TRAIT_NEW_CONNECTION 4096
#define TRAIT_BENEATH 8192 /* the file is beneath the working directory */
#define TRAIT_HIDDEN 16384 /* its name or a directory's above it starts with a dot */
#define TRAIT_RENAMED 32768

/* What a file holds, by the suffix of its name. */
enum content {
	CONTENT_PLAIN, /* no suffix */
	CONTENT_OTHER,
	CONTENT_SOURCE,
	CONTENT_SCRIPT,
	CONTENT_COMPILED,
	CONTENT_BUILD,
	CONTENT_SETTINGS,
	CONTENT_DOCUMENT,
	CONTENT_ARCHIVE,
	CONTENT_DATABASE,
	CONTENT_LOG,
	CONTENT_TEMPORARY,
	CONTENT_DIRECTORY,
};

/* The counters `received`, `read`, `written` and `input_position` wrap around. */
struct sensor_event {
	__u64 time; /* CLOCK_MONOTONIC, in ns */
	__u32 pid;
	__u32 parent;
	__u32 request;	/* its size in bytes */
	__u32 reply;	/* the bytes of it that have come */
	__u32 received; /* by the process, in all earlier replies */
	__u32 read;	/* bytes that the process's first thread has passed through read(2) */
	__u32 written;
	__u32 program; /* a hash of the executable's inode number and device */
	__u32 argument_bytes;
	__u16 arguments;
	__u16 options; /* the arguments that start with a dash */
	__u16 variables;
	__u16 threads; /* at a fork, the parent's, as are `read`, `code` and `input_position` */
	__u16 traits;
	__u16 contents;	      /* a bit for each enum content: the arguments', or the new file's */
	__u16 input_position; /* moves when input arrives on its terminal or its input pipe */
	__u16 code;	      /* MiB of executable mappings */
	__u8 kind;
	__u8 streams[3];
	__u8 channels; /* pipes and sockets among the next few descriptors */
	__u8 unused[7];
};
