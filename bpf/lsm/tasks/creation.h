/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Creates a neighbourhood for the current task without waiting for the daemon, then reports it. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/match_abi.h"
#include "../../include/pids.h"
#include "../containers/pods.h"
#include "../core/decision.h"
#include "../core/layers.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "../core/paths.h"
#include "../guards/devices.h"
#include "matching.h"
#include "workspace.h"

#define SIGKILL 9

HASH(homes, __u32, struct prefix, MAX_USERS);

/* The last id that the kernel gave out. Its ids are odd and the daemon's even, so none collide. */
MAP(last_founded, BPF_MAP_TYPE_ARRAY, __u32, __u32, 1, 0);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} foundings SEC(".maps");

/* Whether a neighbourhood in the lineage has the tag, from an origin with no `ignored` flag. */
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

/* Records the first of descriptors 0 to 2 that is a terminal, as `agentguard run` does. */
__noinline int note_own_terminal(struct decision *d)
{
	struct task_struct *task = current_task();
	struct file **files = BPF_CORE_READ(task, files, fdt, fd);
	struct neighbourhood *draft;

	if (!d)
		return 0;
	draft = &matching_of(d)->draft;
	draft->terminal_fs = 0;
	draft->terminal = 0;
	for (int descriptor = 0; descriptor < 3; descriptor++) {
		struct file *file = NULL;
		struct terminal_key key;

		bpf_probe_read_kernel(&file, sizeof(file), files + descriptor);
		key = terminal_key(BPF_CORE_READ(file, f_inode));
		if (file_type(BPF_CORE_READ(file, f_path.dentry)) == S_IFCHR &&
		    is_terminal(key.device)) {
			draft->terminal_fs = key.fs;
			draft->terminal = key.device;
			break;
		}
	}
	return 0;
}

/* Fills in the origin, and the draft but for its workspace. False if nesting would be too deep. */
__noinline int draft_neighbourhood(struct decision *d, __u32 id, __u32 outer_id)
{
	struct neighbourhood *outer = find_neighbourhood(outer_id), *draft;
	struct origin *origin;
	struct prefix *home;
	__u32 uid;

	if (!d || (outer_id && (!outer || outer->depth >= MAX_NESTING)))
		return false;
	draft = &matching_of(d)->draft;
	origin = &matching_of(d)->creation.origin;
	__builtin_memset(draft, 0, __builtin_offsetof(struct neighbourhood, home));
	if (outer) {
		__builtin_memcpy(draft->lineage, outer->lineage, sizeof(draft->lineage));
		draft->depth = outer->depth;
		origin->firm_tree = firm_tree_of(outer_id, outer);
	}
	draft->lineage[BOUND(draft->depth++, MAX_NESTING)] = id;
	draft->started = bpf_ktime_get_boot_ns();
	if (!origin->firm_tree && !origin->flags)
		origin->firm_tree = id;

	uid = origin->uid;
	home = bpf_map_lookup_elem(&homes, &uid);
	draft->home.length = UNKNOWN_PREFIX;
	if (home)
		bpf_probe_read_kernel(&draft->home, sizeof(*home), home);
	note_own_terminal(d);
	return true;
}

/* Returns how many bytes it added at `offset`. */
__noinline int append_creation_path(struct decision *d, __u64 dentry, __u32 offset)
{
	struct matching *m;
	__u32 length;

	if (!d)
		return 0;
	m = matching_of(d);
	spell_path(d, dentry);
	length = PATH_BYTES - d->start;
	if (length > CREATION_PATH_BYTES) {
		m->creation.flags |= CREATION_CUT_PATH;
		return 0;
	}
	bpf_probe_read_kernel(&m->creation_bytes[BOUND(offset, CREATION_PATH_BYTES + 1)],
			      BOUND(length, CREATION_PATH_BYTES + 1),
			      &d->bytes[BOUND(d->start, PATH_BYTES + 1)]);
	return length;
}

static long measure_argument(__u32 index, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);
	__u32 offset = m->creation.program_length + m->creation.directory_length;
	long size = bpf_probe_read_user_str(
		&m->creation_bytes[BOUND(offset, 2 * CREATION_PATH_BYTES + 1)],
		CREATION_ARGUMENT_BYTES, (void *)m->arguments + m->creation.arguments_length);

	if (size <= 0 || m->creation.arguments_length + size >= CREATION_ARGUMENT_BYTES) {
		m->creation.flags |= CREATION_CUT_ARGUMENTS;
		return 1;
	}
	m->creation.arguments_length += size;
	return 0;
}

/*
 * Reports the new neighbourhood. If the ring is full, the daemon still finds it in the maps, but
 * not its program or arguments.
 */
__noinline int announce_creation(struct decision *d)
{
	struct creation *creation;
	struct loop loop = {d};
	struct matching *m;
	__u32 size;

	if (!d)
		return 0;
	m = matching_of(d);
	creation = &m->creation;
	creation->program_length = append_creation_path(d, m->script ?: m->program, 0);
	creation->program_fs = d->fs;
	creation->directory_length =
		append_creation_path(d, m->directory, creation->program_length);
	creation->directory_fs = d->fs;
	/* Measure the arguments first: the environment follows them, and must not be copied. */
	bpf_loop(m->argument_count, measure_argument, &loop, 0);
	size = creation->program_length + creation->directory_length;
	bpf_probe_read_user(&m->creation_bytes[BOUND(size, 2 * CREATION_PATH_BYTES + 1)],
			    BOUND(creation->arguments_length, CREATION_ARGUMENT_BYTES + 1),
			    (void *)m->arguments);
	size = BOUND(size + creation->arguments_length, sizeof(m->creation_bytes) + 1);
	bpf_ringbuf_output(&foundings, creation, sizeof(*creation) + size, 0);
	return 0;
}

/* `populations` is written first, since the daemon never removes a neighbourhood that is in it. */
static __always_inline bool store_neighbourhood(__u32 slot, __u32 id)
{
	/* The 6.1 verifier refuses a map value in memory that a global function was passed. */
	struct decision *d = bpf_map_lookup_elem(&decisions, &slot);
	struct population population = {};
	struct matching *m;

	if (!d)
		return false;
	m = matching_of(d);
	population.uid = m->creation.origin.uid;
	return !bpf_map_update_elem(&populations, &id, &population, BPF_NOEXIST) && occupy(id) &&
	       !bpf_map_update_elem(&layerings, &id, &m->layering, BPF_NOEXIST) &&
	       !bpf_map_update_elem(&origins, &id, &m->creation.origin, BPF_NOEXIST) &&
	       !bpf_map_update_elem(&neighbourhoods, &id, &m->draft, BPF_NOEXIST);
}

/* Whether the applied policy would enforce a rule on a program with this origin. */
static __always_inline bool would_be_limited(struct decision *d, const struct origin *origin)
{
	struct tag_key key = {origin->tag, d->view.generation, origin->uid};
	const struct binding *binding = find_tag_binding(&key);

	return !origin->flags && binding->enforced;
}

/*
 * Moves the current task into a new neighbourhood with this tag. The exec can no longer fail, so if
 * there is no room and a rule would have limited the program, it is killed.
 */
__noinline int create_neighbourhood(struct decision *d, __u64 tag)
{
	__u32 outer = current_neighbourhood(), uid = bpf_get_current_uid_gid();
	__u32 *last = first_entry(&last_founded), id, flags;
	struct matching *m;

	if (!d || !last)
		return 0;
	m = matching_of(d);
	flags = m->policy_slot == POLICY_DRY_RUN ? ORIGIN_DRY_RUN : 0;
	if (holds_tag(outer, tag, ORIGIN_TENTATIVE & ~flags))
		return 0;
	m->creation = (struct creation){
		.origin = {.tag = tag, .flags = flags, .uid = uid, .pid = current_pid()}};

	infer_workspace(d);
	__builtin_memset(&m->layering, 0, sizeof(m->layering));
	m->layering.project = digest_workspace(d, &m->draft.workspace);
	id = __sync_add_and_fetch(last, 2);
	if (count_created(uid, 1) <= MAX_PER_USER && draft_neighbourhood(d, id, outer) &&
	    store_neighbourhood(m->slot, id) && !move_task(address_of(current_task()), outer, id)) {
		__builtin_memcpy(m->creation.lineage, m->draft.lineage, sizeof(m->draft.lineage));
		note_pod_of(id);
		return announce_creation(d);
	}
	dissolve(id, uid);
	count_shortage(SHORTAGE_NEIGHBOURHOODS);
	if (!would_be_limited(d, &m->creation.origin)) {
		count_lost_event();
		return 0;
	}
	bpf_send_signal(SIGKILL);
	m->creation.flags = CREATION_KILLED;
	return announce_creation(d);
}
