// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tags a known program as it starts. That happens once the exec can no longer fail, so a failed one
 * leaves its caller as it was, and before the program's first instruction.
 */

#define ELF_MAGIC 0x7f454c46
#define DAEMON_GENERATIONS 3 /* of descendants: a helper, what it runs, and what that runs */

MAP(founder_settings, BPF_MAP_TYPE_ARRAY, __u32, struct founder_settings, 1, 0);

/*
 * Task to dentry. By the later hook the exec has let go of the script, but a task's files are only
 * released as it returns to user space, and the dentry is only ever probed. No LRU, since a script
 * that was forgotten would start unmatched.
 */
HASH(scripts_scratch, __u64, __u64, MAX_MEMBERS);

SEC("lsm/bprm_check_security")
int BPF_PROG(note_script, struct linux_binprm *bprm)
{
	__u64 task = (__u64)current_task(),
	      dentry = (__u64)BPF_CORE_READ(bprm, file, f_path.dentry);
	__u32 magic = 0;

	if (runs_interpreter(bprm))
		return 0;
	bpf_core_read(&magic, sizeof(magic), &bprm->buf);
	if (magic == bpf_htonl(ELF_MAGIC)) {
		bpf_map_delete_elem(&scripts_scratch, &task);
	} else if (bpf_map_update_elem(&scripts_scratch, &task, &dentry, BPF_ANY)) {
		count_shortage(SHORTAGE_SCRIPTS);
		return undecided();
	}
	return 0;
}

SEC("lsm/task_free")
int BPF_PROG(forget_script, struct task_struct *task)
{
	__u64 key = (__u64)task;

	bpf_map_delete_elem(&scripts_scratch, &key);
	return 0;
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

/* No policy may confine the daemon's own helpers. */
__noinline int serves_daemon(void)
{
	struct task_struct *task = current_task();
	struct founder_settings *settings = first_entry(&founder_settings);

	for (int level = 0; settings && level < DAEMON_GENERATIONS; level++) {
		task = BPF_CORE_READ(task, real_parent, group_leader);
		if (BPF_CORE_READ(task, tgid) == settings->daemon)
			return BPF_CORE_READ(task, start_boottime) < settings->daemon_known_at;
	}
	return false;
}

__noinline int act_on_match(struct decision *d, __u32 bit)
{
	struct match_group *group = d ? find_group(d) : NULL;
	struct match *match;

	if (!group || !(matching_of(d)->held >> bit & 1))
		return 0;
	match = &group->matches[BOUND(bit, MAX_GATES)];
	if (match->uid == ANY_USER || match->uid == (__u32)bpf_get_current_uid_gid())
		found_neighbourhood(d, match->tag);
	return 0;
}

/* A program may be only eight calls deep, so the loop over matches is no callback. */
static long try_group(__u32 group, struct loop *loop)
{
	struct decision *d = loop->d;

	matching_of(d)->group = group;
	match_group(d);
	if (matching_of(d)->held >> FIRST_MATCH_BIT && !serves_daemon())
		for (__u32 bit = FIRST_MATCH_BIT; bit < MAX_GATES; bit++)
			act_on_match(d, bit);
	return 0;
}

static __always_inline void try_layer(struct decision *d, __u32 layer)
{
	struct match_header *header;
	struct loop loop = {d};

	matching_of(d)->layer = layer;
	d->view.generation = live_generation(layer);
	header = d->view.generation ? find_match_header(d) : NULL;
	if (header)
		bpf_loop(header->groups, try_group, &loop, 0);
}

/* The exec can no longer fail, and the program may be one that rules would limit. */
static __always_inline void end_unmatched_program(void)
{
	if (undecided())
		bpf_send_signal(SIGKILL);
}

/* The process has one thread now, and its memory is the new program's. */
SEC("lsm/bprm_committed_creds")
int BPF_PROG(match_program, struct linux_binprm *bprm)
{
	struct task_struct *task = current_task();
	__u64 key = (__u64)task, *script = NULL;
	__u32 slot = claim_callers_slot(), uid = bpf_get_current_uid_gid();
	struct decision *d = bpf_map_lookup_elem(&decisions, &slot);
	struct matching *m;

	if (!d) {
		end_unmatched_program();
		return 0;
	}
	if (runs_interpreter(bprm))
		script = bpf_map_lookup_elem(&scripts_scratch, &key);
	d->act.home_is_unknown = !bpf_map_lookup_elem(&homes, &uid);
	m = matching_of(d);
	m->is_unreadable = false;
	m->slot = slot;
	m->script = script ? *script : 0;
	m->program = (__u64)BPF_CORE_READ(bprm, file, f_path.dentry);
	m->directory = (__u64)BPF_CORE_READ(task, fs, pwd.dentry);
	m->arguments = BPF_CORE_READ(bprm, p);
	m->argument_count = BPF_CORE_READ(bprm, argc);
	for (__u32 layer = 0; layer < LAYERS; layer++)
		try_layer(d, layer);
	if (m->is_unreadable) {
		count_shortage(SHORTAGE_READS);
		end_unmatched_program();
	}
	release(d);
	return 0;
}
