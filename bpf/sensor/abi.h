/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the sensor reports. src/kernel/sensor-abi.ts mirrors it, and a test compares them. */
#pragma once

enum sighting_kind {
	SIGHTING_FORK,
	SIGHTING_EXEC,
	SIGHTING_EXIT,
	SIGHTING_LISTEN,
	SIGHTING_CONNECT,
	SIGHTING_TRAFFIC,
	SIGHTING_CLOSE,
};

enum stream {
	STREAM_CLOSED,
	STREAM_DEVICE,
	STREAM_TERMINAL,
	STREAM_PIPE,
	STREAM_UNIX_SOCKET,
	STREAM_NETWORK_SOCKET,
	STREAM_FILE,
};

/* Added to a stream that is the very one its parent has there. */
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

struct sighting {
	__u64 time; /* CLOCK_MONOTONIC, in ns */
	__u64 sent; /* on the connection so far */
	__u64 received;
	__u32 pid;
	__u32 parent;
	__u32 connection;
	__u32 program; /* equal for one file, and says nothing else */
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
