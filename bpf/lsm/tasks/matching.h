/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a table of matches over a path. src/policy/match.ts is the reference implementation. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/match_abi.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"

#define TAIL_BYTES (ARGUMENT_BYTES + 16)
#define CGROUP_DEPTH 64

/* Each generation's table of matches, at the same index as in `generations`. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, GENERATION_SLOTS);
	__array(values, struct table);
} match_tables SEC(".maps");

enum argument_role {
	ARGUMENT_ANY,
	ARGUMENT_OF_OPTION,
	ARGUMENT_OF_MODULE_OPTION,
	/* The search ends with one of these in `argument`. */
	ARGUMENT_SCRIPT,
	ARGUMENT_MODULE,
	ARGUMENT_JOINED_MODULE,
	ARGUMENT_CODE,
};

struct matching {
	__u64 program; /* dentries */
	__u64 script;
	__u64 directory;
	__u64 arguments; /* in the new program's memory */
	__u32 argument_count;
	__u32 slot;
	__u32 policy_slot;
	__u32 group;
	__u32 start;		  /* of the automaton to run */
	__u32 start_without_home; /* 0 if the user's home is known */
	__u32 is_unreadable;	  /* a name that might match could not be read to its end */
	__u32 known;		  /* PROGRAM_FLAGS (match_cache.h) */
	__u32 may_fit; /* other arguments, or another user or cgroup, might fit a match */
	gates_t hits;
	gates_t held;
	gates_t kinds; /* the hits of the program or its script */

	/* Loop state. */
	__u64 cursor;
	__u64 sibling;
	__u32 role;
	__u32 separator;
	__u32 name_end;
	__u32 dots;
	__u32 climbs;
	__u32 length;

	/*
	 * The relative path from an argument, which is matched after d->bytes. It starts at
	 * tail_start.
	 */
	__u32 tail_start;
	__u32 siblings_read;
	__u8 tail[TAIL_BYTES];
	__u8 argument[ARGUMENT_BYTES];

	struct neighbourhood draft;
	struct layering layering;
	struct creation creation;
	__u8 creation_bytes[2 * CREATION_PATH_BYTES + CREATION_ARGUMENT_BYTES];
};

/* Matching sends no event, so its state borrows the decision's event buffer. */
static __always_inline struct matching *matching_of(struct decision *d)
{
	_Static_assert(sizeof(struct matching) <= sizeof(d->event_bytes), "it fits");
	return (struct matching *)d->event_bytes;
}

static __always_inline void *find_match_table(struct decision *d)
{
	__u32 slot = d->view.generation % GENERATION_SLOTS;

	return bpf_map_lookup_elem(&match_tables, &slot);
}

static __always_inline struct match_header *find_match_header(struct decision *d)
{
	void *table = find_match_table(d);

	return table ? first_entry(table) : NULL;
}

static __always_inline struct match_group *find_group(struct decision *d)
{
	void *table = find_match_table(d);
	struct match_header *header = table ? first_entry(table) : NULL;
	__u32 page;

	if (!header)
		return NULL;
	page = header->first_group_page + matching_of(d)->group;
	return bpf_map_lookup_elem(table, &page);
}

static long read_tail_byte(__u32 round, struct loop *loop)
{
	return step(loop->d, loop->over, matching_of(loop->d)->tail, TAIL_BYTES);
}

/* Runs an automaton over the spelled path and the tail, and leaves its last states in d->live. */
__noinline int match_name(struct decision *d)
{
	struct matching *m;
	struct loop loop;

	if (!d)
		return 0;
	m = matching_of(d);
	loop = (struct loop){d, find_match_table(d)};
	if (!loop.over)
		return 0;
	clear_coverage(d);
	d->live.gave_up = false;
	begin_run(d, loop.over,
		  m->start_without_home && !d->is_roots ? m->start_without_home : m->start);
	d->offset = d->start;
	run_steps(&loop, read_byte);
	d->offset = m->tail_start;
	run_steps(&loop, read_tail_byte);
	m->is_unreadable |= d->live.gave_up;
	m->hits |= d->coverage.seen.include & ~d->coverage.seen.except;
	return 0;
}

static long match_placement(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;
	struct placement *mount = place_under(d, index);

	if (!mount)
		return 0;
	match_name(d);
	replace_prefix(d, &mount->point, &mount->root);
	d->names_read++;
	return 0;
}

/* A file with no name on the host, as in a container, goes by its path within its file system. */
__noinline int match_dentry(struct decision *d, __u64 dentry)
{
	struct loop loop = {d};

	if (!d)
		return 0;
	spell_path(d, dentry);
	d->names_read = 0;
	if (d->storage == STORAGE_PLACED)
		bpf_loop(d->mounts.count, match_placement, &loop, 0);
	if (!d->names_read)
		match_name(d);
	return 0;
}
