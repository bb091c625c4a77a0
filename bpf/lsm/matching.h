/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a table of matches over a program, its script and its cgroup. src/policy/match.ts is the
 * reference. */
#pragma once

#define ARGUMENT_BYTES 512
#define TAIL_BYTES (ARGUMENT_BYTES + 16)
#define ARGUMENTS_READ 16
#define CGROUP_DEPTH 64

/* Each generation's, in the slot that its policy has in `generations`. */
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
	__u32 layer;
	__u32 group;
	__u32 start;		  /* of the automaton to run */
	__u32 start_without_home; /* 0 if the user's home is known */
	__u32 is_unreadable;	  /* an argument that might name the script could not be read */
	gates_t hits;
	gates_t held;

	/* Loop state. */
	__u64 cursor;
	__u64 sibling;
	__u32 role;
	__u32 separator;
	__u32 name_end;
	__u32 dots;
	__u32 climbs;
	__u32 length;

	/* What follows the spelled path, from tail[tail_start] on. */
	__u32 tail_start;
	__u32 siblings_read;
	__u8 tail[TAIL_BYTES];
	__u8 argument[ARGUMENT_BYTES];

	struct neighbourhood record;
	struct founding founding;
	__u8 founding_bytes[2 * FOUNDING_PATH_BYTES + FOUNDING_ARGUMENT_BYTES];
};

/* A match reports no verdict, so it works in the room that a decision has for one. */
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

static long read_tail_byte(__u32 index, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);

	return step(loop->d, loop->over, m->tail[BOUND(m->tail_start + index, TAIL_BYTES)]);
}

/* Runs an automaton over the spelled path and the tail, and leaves it in d->state. */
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
	clear_finding(d);
	d->state = m->start_without_home && !d->is_roots ? m->start_without_home : m->start;
	d->offset = d->start;
	collect_hits(d, loop.over);
	bpf_loop(PATH_BYTES - d->start, read_byte, &loop, 0);
	if (d->state != DEAD_STATE)
		bpf_loop(TAIL_BYTES - m->tail_start, read_tail_byte, &loop, 0);
	m->hits |= d->finding.seen.include & ~d->finding.seen.except;
	return 0;
}

/* Gives the spelled path its name under one of its file system's mounts. NULL if it has none there.
 */
static __always_inline struct placement *place_under(struct decision *d, __u32 index)
{
	__u32 id = d->mounts.first + index;
	struct placement *mount = bpf_map_lookup_elem(&placements, &id);

	if (!mount || relate(d, &mount->root) != BENEATH)
		return NULL;
	replace_prefix(d, &mount->root, &mount->point);
	return mount;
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
