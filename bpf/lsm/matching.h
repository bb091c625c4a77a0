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

static __always_inline void prepend_to_tail(struct matching *m, __u8 byte)
{
	m->tail[BOUND(--m->tail_start, TAIL_BYTES)] = byte;
}

static __always_inline void begin_name(struct matching *m)
{
	m->name_end = m->tail_start;
	m->dots = 0;
	prepend_to_tail(m, '/');
}

/* Drops an empty name, "." and "..", and a name that a ".." after it undoes. */
static __always_inline void end_name(struct matching *m)
{
	__u32 length = m->name_end - m->tail_start - 1;

	if (length == m->dots && length <= 2)
		m->climbs += length / 2;
	else if (m->climbs)
		m->climbs--;
	else
		return;
	m->tail_start = m->name_end;
}

/* From the argument's end backwards. */
static long copy_argument_byte(__u32 index, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);
	__u8 byte = m->argument[BOUND(m->length - 1 - index, ARGUMENT_BYTES)];

	if (byte == m->separator) {
		end_name(m);
		begin_name(m);
	} else {
		prepend_to_tail(m, byte);
		m->dots += byte == '.';
	}
	return 0;
}

/* Makes the tail of the argument, less its first `skipped` bytes. */
__noinline int split_argument(struct decision *d, __u32 skipped, __u32 separator)
{
	struct loop loop = {d};
	struct matching *m;

	if (!d)
		return 0;
	m = matching_of(d);
	m->tail_start = TAIL_BYTES;
	m->separator = separator;
	m->climbs = 0;
	begin_name(m);
	bpf_loop(m->length - skipped, copy_argument_byte, &loop, 0);
	end_name(m);
	return 0;
}

static long climb_directory(__u32 index, struct dentry **directory)
{
	struct dentry *current = *directory;

	*directory = BPF_CORE_READ(current, d_parent);
	return 0;
}

/* The file is not open yet, so it goes by its name as written, with no link followed. */
static __always_inline int match_script_argument(struct decision *d)
{
	struct matching *m = matching_of(d);
	struct dentry *directory;

	split_argument(d, 0, '/');
	d->start = PATH_BYTES;
	/* With no file there is no owner to ask, so only /usr is taken to be in nobody's home. */
	d->is_roots = !bpf_strncmp((char *)m->argument, sizeof("/usr/") - 1, "/usr/");
	if (m->argument[0] == '/')
		return match_name(d);
	directory = (struct dentry *)m->directory;
	bpf_loop(m->climbs, climb_directory, &directory, 0);
	return match_dentry(d, (__u64)directory);
}

/* `python -m a.b` counts as the script /site-packages/a/b. */
__noinline int match_module(struct decision *d, __u32 skipped)
{
	static const char packages[] = "site-packages/";

	if (!d)
		return 0;
	split_argument(d, skipped, '.');
	d->start = PATH_BYTES - (sizeof(packages) - 1);
	bpf_probe_read_kernel(&d->bytes[PATH_BYTES - (sizeof(packages) - 1)], sizeof(packages) - 1,
			      packages);
	return match_name(d);
}

#define ARGUMENT_IS(m, text) (!bpf_strncmp((char *)(m)->argument, sizeof(text), text))

/* The options of Node, Python and the shells whose value could be taken for the script. */
__noinline int takes_value(struct decision *d)
{
	struct matching *m;
	__u8 letter;

	if (!d)
		return false;
	m = matching_of(d);
	letter = m->argument[1];
	if (m->length == 2)
		return letter == 'r' || letter == 'o' || letter == 'W' || letter == 'X';
	return ARGUMENT_IS(m, "--require") || ARGUMENT_IS(m, "--import") ||
	       ARGUMENT_IS(m, "--loader");
}

/* The role of the argument after this one, or of this one if it ends the search. */
__noinline int next_role(struct decision *d)
{
	struct matching *m;
	__u8 last;

	if (!d)
		return ARGUMENT_CODE;
	m = matching_of(d);
	last = m->argument[BOUND(m->length - 1, ARGUMENT_BYTES)];
	if (m->role == ARGUMENT_OF_OPTION)
		return ARGUMENT_ANY;
	if (m->role == ARGUMENT_OF_MODULE_OPTION)
		return ARGUMENT_MODULE;
	if (m->argument[0] != '-')
		return ARGUMENT_IS(m, "run") ? ARGUMENT_ANY : ARGUMENT_SCRIPT;
	if (m->argument[1] == 'm' && m->length > 2)
		return ARGUMENT_JOINED_MODULE;
	if (takes_value(d))
		return ARGUMENT_OF_OPTION;
	if (m->argument[1] == '-')
		return ARGUMENT_ANY;
	return last == 'm' ? ARGUMENT_OF_MODULE_OPTION : last == 'c' ? ARGUMENT_CODE : ARGUMENT_ANY;
}

static long read_argument(__u32 index, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);
	long size = bpf_probe_read_user_str(m->argument, ARGUMENT_BYTES, (void *)m->cursor);

	if (index >= m->argument_count || size == ARGUMENT_BYTES)
		return 1;
	if (size <= 0) {
		m->is_unreadable = true;
		return 1;
	}
	m->cursor += size;
	m->length = size - 1;
	m->role = index ? next_role(loop->d) : ARGUMENT_ANY;
	return m->role >= ARGUMENT_SCRIPT ? 1 : 0;
}

static __always_inline void match_arguments(struct decision *d)
{
	struct matching *m = matching_of(d);
	struct loop loop = {d};

	m->cursor = m->arguments;
	m->role = ARGUMENT_ANY;
	bpf_loop(ARGUMENTS_READ, read_argument, &loop, 0);
	if (m->role == ARGUMENT_SCRIPT)
		match_script_argument(d);
	else if (m->role == ARGUMENT_MODULE || m->role == ARGUMENT_JOINED_MODULE)
		match_module(d, m->role == ARGUMENT_MODULE ? 0 : sizeof("-m") - 1);
}

static long prepend_cgroup(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;
	struct matching *m = matching_of(d);
	struct kernfs_node *node = (struct kernfs_node *)m->cursor;
	struct kernfs_node *parent = parent_node(node);
	long size =
		bpf_probe_read_kernel_str(m->argument, ARGUMENT_BYTES, BPF_CORE_READ(node, name));

	if (!parent || size <= 0 || d->start < size)
		return 1;
	m->argument[BOUND(size - 1, ARGUMENT_BYTES)] = '/';
	d->start -= size;
	bpf_probe_read_kernel(&d->bytes[BOUND(d->start, PATH_BYTES)],
			      BOUND(size, ARGUMENT_BYTES + 1), m->argument);
	m->cursor = (__u64)parent;
	return 0;
}

/* Says whether the group asks about this field at all. */
static __always_inline bool begin_field(struct decision *d, struct match_group *group, __u32 field)
{
	struct matching *m = matching_of(d);

	m->start = group->starts[field];
	m->start_without_home = d->act.home_is_unknown ? group->starts_without_home[field] : 0;
	m->hits = group->unasked[field];
	m->tail_start = TAIL_BYTES;
	return m->start != DEAD_STATE;
}

/* Leaves the group's matches that hold, whoever the user is, in `held`. */
__noinline int match_group(struct decision *d)
{
	struct task_struct *task = current_task();
	struct match_group *group;
	struct loop loop = {d};
	struct matching *m;

	if (!d)
		return 0;
	m = matching_of(d);
	m->held = 0;
	group = find_group(d);
	if (!group)
		return 0;

	begin_field(d, group, FIELD_PROGRAM);
	match_dentry(d, m->program);
	m->held = m->hits;

	begin_field(d, group, FIELD_SCRIPT);
	if (m->script)
		match_dentry(d, m->script);
	if (m->held & 1 << BIT_INTERPRETER)
		match_arguments(d);
	m->held &= m->hits & 1 << BIT_OWN_CODE ? 0 : m->hits;

	if (m->held && begin_field(d, group, FIELD_CGROUP)) {
		m->cursor = (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp, kn);
		d->start = PATH_BYTES;
		bpf_loop(CGROUP_DEPTH, prepend_cgroup, &loop, 0);
		match_name(d);
		m->held &= m->hits;
	}
	return 0;
}
