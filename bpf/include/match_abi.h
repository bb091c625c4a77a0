/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The layouts for tagging a program at exec, without `agentguard run`. A match is a policy's
 * pattern over the program, its script and its cgroup. ABI_VERSION covers these layouts too.
 */
#pragma once

#include <linux/types.h>

#include "abi.h"

#define MAX_PER_USER 1024
#define MAX_USERS 16384
#define MAX_MOVES 65536
#define MAX_PODS 4096
#define ANY_USER 0xffffffff

/* How many of an interpreter's arguments are searched for its script, and the buffer for each. */
#define ARGUMENTS_READ 16
#define ARGUMENT_BYTES 512

enum match_field {
	FIELD_PROGRAM,
	FIELD_SCRIPT,
	FIELD_CGROUP,
	MATCH_FIELDS,
};

/*
 * A group has up to 64 bits, one for each match. The first two are reserved: one for interpreters,
 * and one for agentguard's own scripts, which are never tagged.
 */
#define BIT_INTERPRETER 0
#define BIT_OWN_CODE 1
#define FIRST_MATCH_BIT 2

/* One more group follows those of the matches. Its bits say what kind of program has started. */
#define BIT_EDITOR 2
#define BIT_GIT 3
#define BIT_INSTALLER 4
#define FIRST_HARNESS_BIT 32
#define ANY_HARNESS 0xffffffff

/*
 * Page 0 of a table of matches. Cells follow as in a policy's table, then one page for each group.
 */
struct match_header {
	__u32 groups;
	__u32 first_group_page;
	__u32 start_homes; /* an automaton that stays alive only at or above a home directory */
	__u32 has_kinds;
	__u64 agent_tag;
};

struct match {
	__u64 tag; /* a hash of the tag's name */
	__u32 uid;
	__u32 unused;
};

/* A match holds if each field's automaton gives its bit, or it does not ask about that field. */
struct match_group {
	gates_t unasked[MATCH_FIELDS];
	__u32 starts[MATCH_FIELDS];
	__u32 unused;
	struct match matches[MAX_GATES];
	__u32 starts_without_home[MATCH_FIELDS]; /* where any directory counts as `~`, or 0 */
	__u32 padding;
};

#define ORIGIN_DECLARED 1
#define ORIGIN_LEARNED 2
#define ORIGIN_DRY_RUN 4 /* only a dry run's match gave the tag */

/*
 * A tag from the classifier or from a dry run must not lift a limit. So its neighbourhood is
 * tentative, as opposed to firm: a match for the same tag still creates a neighbourhood inside it,
 * and nested neighbourhoods do not share its tree.
 */
#define ORIGIN_TENTATIVE (ORIGIN_LEARNED | ORIGIN_DRY_RUN)

/* How a neighbourhood got its tag. With no flag, a match of the applied policy gave it. */
struct origin {
	__u64 tag;	 /* 0 once the tag has been taken away */
	__u32 firm_tree; /* the outermost firm neighbourhood of its lineage, or 0 */
	__u32 flags;
	__u32 uid;
	__u32 pid;
};

/* A neighbourhood's first process, and the harness that runs in it. */
struct occupant {
	__u32 first_pid;
	__u32 harnesses; /* the bit of the first harness that started in it */
};

/* The key of `tag_bindings`: the gates of a neighbourhood that has no binding of its own yet. */
struct tag_key {
	__u64 tag;
	__u32 generation;
	__u32 uid;
};

/* The task count of a kernel-created neighbourhood and those nested in it. At 0 it is removed. */
struct population {
	__s64 tasks;
	__u64 uid;
};

struct creator_settings {
	__u64 daemon_known_at; /* boot time, in ns; guards against reuse of the pid */
	__u32 daemon;
	__u32 unused;
};

#define CREATION_PATH_BYTES 1024
#define CREATION_ARGUMENT_BYTES 2560
#define CREATION_CUT_ARGUMENTS 1
#define CREATION_CUT_PATH 2
#define CREATION_KILLED 4 /* there was no room, so the program was not let run */

/*
 * Reports a kernel-created neighbourhood. The program's path follows, then the working directory's,
 * then the arguments.
 */
struct creation {
	struct origin origin;
	__u32 lineage[MAX_NESTING];
	__u32 program_fs;
	__u32 directory_fs;
	__u16 program_length;
	__u16 directory_length;
	__u16 arguments_length;
	__u16 flags;
};

/* Asks the task iterator to move a process's threads between neighbourhoods. 0 is untagged. */
struct move {
	__u64 started; /* its start_boottime, which guards against reuse of the pid */
	__u32 from;
	__u32 to;
};

/* What the task iterator writes for each thread of a user's process. */
struct task_row {
	__u64 started; /* the process, in boot time, in ns */
	__u32 pid;
	__u32 parent;
	__u32 uid;
	__u32 neighbourhood;
	__u32 thread;
	__u32 has_exited; /* the thread is a zombie */
};

_Static_assert(sizeof(struct match_group) <= PAGE_BYTES, "one page");
