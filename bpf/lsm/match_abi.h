/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The layouts for tagging without `run`. src/compile/match-layout.ts and src/kernel/match-abi.ts
 * mirror them, and they fall under ABI_VERSION like those of abi.h.
 */
#pragma once

#define MAX_PER_USER 1024
#define MAX_USERS 16384
#define MAX_MOVES 65536
#define ANY_USER 0xffffffff

enum match_field {
	FIELD_PROGRAM,
	FIELD_SCRIPT,
	FIELD_CGROUP,
	MATCH_FIELDS,
};

/* Bits of a group that are no match: a program that runs scripts, and agentguard's own scripts. */
#define BIT_INTERPRETER 0
#define BIT_OWN_CODE 1
#define FIRST_MATCH_BIT 2

/* Page 0 of a table of matches. Cells follow as in a policy's table, then one page for each group.
 */
struct match_header {
	__u32 groups;
	__u32 first_group_page;
	__u32 start_homes; /* an automaton that can still hit at a home and above it, and nowhere
			      else */
};

struct match {
	__u64 tag; /* a digest of its name */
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
 * Neither a learned tag nor a dry run's may lift a limit. So a neighbourhood that has one is not
 * firm: it does not stand in for a match, and what is nested in it does not share its tree.
 */
#define ORIGIN_TENTATIVE (ORIGIN_LEARNED | ORIGIN_DRY_RUN)

struct origin {
	__u64 tag;	 /* 0 once it has ended */
	__u32 firm_tree; /* the outermost firm neighbourhood of its lineage, or 0 */
	__u32 flags;
	__u32 uid;
	__u32 pid;
};

/* The rules for a neighbourhood that the daemon has not looked at yet. */
struct tag_key {
	__u64 tag;
	__u32 generation;
	__u32 uid;
};

/* Of a neighbourhood that the kernel founded, with those nested in it. At 0 the kernel removes it.
 */
struct population {
	__s64 tasks;
	__u64 uid;
};

struct founder_settings {
	__u64 daemon_known_at; /* boot time, in ns; a later process with that pid is not the daemon
				*/
	__u32 daemon;
	__u32 unused;
};

#define FOUNDING_PATH_BYTES 1024
#define FOUNDING_ARGUMENT_BYTES 2560
#define FOUNDING_CUT_ARGUMENTS 1
#define FOUNDING_CUT_PATH 2
#define FOUNDING_KILLED 4 /* there was no room, so the program was not let run */

/* The program's path follows, then the working directory's, then the arguments. */
struct founding {
	struct origin origin;
	__u32 lineage[MAX_NESTING];
	__u32 program_fs;
	__u32 directory_fs;
	__u16 program_length;
	__u16 directory_length;
	__u16 arguments_length;
	__u16 flags;
};

/* Takes each thread of a process that is in `from` to `to`. Either may be 0. */
struct move {
	__u64 started; /* tells the process from a later one with its pid */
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
};

_Static_assert(sizeof(struct match_group) <= PAGE_CELLS * sizeof(struct cell), "one page");
