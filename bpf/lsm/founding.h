/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Founds a neighbourhood for the current task, with no help from the daemon, and then tells it. */
#pragma once

#define SIGKILL 9

HASH(homes, __u32, struct prefix, MAX_USERS);

/* The kernel's ids are odd, and the daemon's even. The daemon sets the first. */
MAP(last_founded, BPF_MAP_TYPE_ARRAY, __u32, __u32, 1, 0);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} foundings SEC(".maps");

/* Whether a neighbourhood has the tag, from any but the `ignored` origins. */
__noinline int holds_tag(__u32 id, __u64 tag, __u32 ignored)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);

	for (__u32 level = 0; neighbourhood && level < MAX_NESTING; level++) {
		struct origin *origin = find_origin(neighbourhood->lineage[level]);

		if (origin && origin->tag == tag && !(origin->flags & ignored))
			return true;
	}
	return false;
}

/* The first standard stream that is a terminal, as for `run`. */
__noinline int note_own_terminal(struct decision *d)
{
	struct task_struct *task = current_task();
	struct file **files = BPF_CORE_READ(task, files, fdt, fd);
	struct neighbourhood *record;

	if (!d)
		return 0;
	record = &matching_of(d)->record;
	record->terminal_fs = 0;
	record->terminal = 0;
	for (int descriptor = 0; descriptor < 3; descriptor++) {
		struct file *file = NULL;
		struct terminal_key key;

		bpf_probe_read_kernel(&file, sizeof(file), files + descriptor);
		key = terminal_key(BPF_CORE_READ(file, f_inode));
		if (file_type(BPF_CORE_READ(file, f_path.dentry)) == S_IFCHR &&
		    is_terminal(key.device)) {
			record->terminal_fs = key.fs;
			record->terminal = key.device;
			break;
		}
	}
	return 0;
}

/* Fills in the origin, and the record but for its workspace. False if the lineage is full. */
__noinline int draft_neighbourhood(struct decision *d, __u32 id, __u32 outer_id)
{
	struct neighbourhood *outer = find_neighbourhood(outer_id), *record;
	struct origin *origin;
	struct prefix *home;
	__u32 uid;

	if (!d || (outer_id && (!outer || outer->depth >= MAX_NESTING)))
		return false;
	record = &matching_of(d)->record;
	origin = &matching_of(d)->founding.origin;
	__builtin_memset(record, 0, __builtin_offsetof(struct neighbourhood, home));
	if (outer) {
		__builtin_memcpy(record->lineage, outer->lineage, sizeof(record->lineage));
		record->depth = outer->depth;
		origin->firm_tree = firm_tree_of(outer_id, outer);
	}
	record->lineage[BOUND(record->depth++, MAX_NESTING)] = id;
	record->started = bpf_ktime_get_boot_ns();
	if (!origin->firm_tree && !origin->flags)
		origin->firm_tree = id;

	uid = origin->uid;
	home = bpf_map_lookup_elem(&homes, &uid);
	record->home.length = UNKNOWN_PREFIX;
	if (home)
		bpf_probe_read_kernel(&record->home, sizeof(*home), home);
	note_own_terminal(d);
	return true;
}

/* Returns how many bytes it added at `offset`. */
__noinline int append_founding_path(struct decision *d, __u64 dentry, __u32 offset)
{
	struct matching *m;
	__u32 length;

	if (!d)
		return 0;
	m = matching_of(d);
	spell_path(d, dentry);
	length = PATH_BYTES - d->start;
	if (length > FOUNDING_PATH_BYTES) {
		m->founding.flags |= FOUNDING_CUT_PATH;
		return 0;
	}
	bpf_probe_read_kernel(&m->founding_bytes[BOUND(offset, FOUNDING_PATH_BYTES + 1)],
			      BOUND(length, FOUNDING_PATH_BYTES + 1),
			      &d->bytes[BOUND(d->start, PATH_BYTES + 1)]);
	return length;
}

static long measure_argument(__u32 index, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);
	__u32 offset = m->founding.program_length + m->founding.directory_length;
	long size = bpf_probe_read_user_str(
		&m->founding_bytes[BOUND(offset, 2 * FOUNDING_PATH_BYTES + 1)],
		FOUNDING_ARGUMENT_BYTES, (void *)m->arguments + m->founding.arguments_length);

	if (size <= 0 || m->founding.arguments_length + size >= FOUNDING_ARGUMENT_BYTES) {
		m->founding.flags |= FOUNDING_CUT_ARGUMENTS;
		return 1;
	}
	m->founding.arguments_length += size;
	return 0;
}

/* If the ring is full, the daemon still finds the neighbourhood, and takes these facts as unknown.
 */
__noinline int announce_founding(struct decision *d)
{
	struct founding *founding;
	struct loop loop = {d};
	struct matching *m;
	__u32 size;

	if (!d)
		return 0;
	m = matching_of(d);
	founding = &m->founding;
	founding->program_length = append_founding_path(d, m->script ?: m->program, 0);
	founding->program_fs = d->fs;
	founding->directory_length =
		append_founding_path(d, m->directory, founding->program_length);
	founding->directory_fs = d->fs;
	/* Measured first, since the environment follows them and must not be copied. */
	bpf_loop(m->argument_count, measure_argument, &loop, 0);
	size = founding->program_length + founding->directory_length;
	bpf_probe_read_user(&m->founding_bytes[BOUND(size, 2 * FOUNDING_PATH_BYTES + 1)],
			    BOUND(founding->arguments_length, FOUNDING_ARGUMENT_BYTES + 1),
			    (void *)m->arguments);
	size = BOUND(size + founding->arguments_length, sizeof(m->founding_bytes) + 1);
	bpf_ringbuf_output(&foundings, founding, sizeof(*founding) + size, 0);
	return 0;
}

/* The population goes first: the daemon removes no neighbourhood that has one. */
static __always_inline bool store_neighbourhood(__u32 slot, __u32 id)
{
	/* Looked up again, since 6.1 stores no value from a global function's argument. */
	struct decision *d = bpf_map_lookup_elem(&decisions, &slot);
	struct population population = {};
	struct matching *m;

	if (!d)
		return false;
	m = matching_of(d);
	population.uid = m->founding.origin.uid;
	return !bpf_map_update_elem(&populations, &id, &population, BPF_NOEXIST) &&
	       !bpf_map_update_elem(&origins, &id, &m->founding.origin, BPF_NOEXIST) &&
	       !bpf_map_update_elem(&neighbourhoods, &id, &m->record, BPF_NOEXIST);
}

/* Whether the applied policy would enforce a rule on a program with this origin. */
static __always_inline bool would_be_limited(struct decision *d, const struct origin *origin)
{
	struct tag_key key = {origin->tag, d->view.generation, origin->uid};
	const struct binding *binding = find_tag_binding(&key);

	return !origin->flags && binding->enforced;
}

/* The exec can no longer fail. So where there is no room, a program that rules would limit is
 * killed. */
__noinline int found_neighbourhood(struct decision *d, __u64 tag)
{
	__u32 outer = current_neighbourhood(), uid = bpf_get_current_uid_gid();
	__u32 *last = first_entry(&last_founded), id, flags;
	struct matching *m;

	if (!d || !last)
		return 0;
	m = matching_of(d);
	flags = m->layer == LAYER_DRY_RUN ? ORIGIN_DRY_RUN : 0;
	if (holds_tag(outer, tag, ORIGIN_TENTATIVE & ~flags))
		return 0;
	m->founding = (struct founding){
		.origin = {.tag = tag, .flags = flags, .uid = uid, .pid = current_pid()}};

	infer_workspace(d);
	id = __sync_add_and_fetch(last, 2);
	if (count_founded(uid, 1) <= MAX_PER_USER && draft_neighbourhood(d, id, outer) &&
	    store_neighbourhood(m->slot, id) && !move_task(address_of(current_task()), outer, id)) {
		__builtin_memcpy(m->founding.lineage, m->record.lineage, sizeof(m->record.lineage));
		return announce_founding(d);
	}
	dissolve(id, uid);
	count_shortage(SHORTAGE_NEIGHBOURHOODS);
	if (!would_be_limited(d, &m->founding.origin)) {
		count_lost_event();
		return 0;
	}
	bpf_send_signal(SIGKILL);
	m->founding.flags = FOUNDING_KILLED;
	return announce_founding(d);
}
