/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Classifies each program that a neighbourhood executes: a harness loads config files, and the
 * tools that it starts only copy and compare them. A program can pass for any kind, so its kind
 * never unlocks a secret. The lapses on secrets go by the first harness that started in the
 * neighbourhood, which no later exec changes.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/match_abi.h"
#include "../../include/pids.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "../files/path_facts.h"
#include "match_cache.h"
#include "match_groups.h"
#include "matching.h"

#define KINDS                                                                                      \
	(1 << BIT_INTERPRETER | 1 << BIT_EDITOR | 1 << BIT_GIT | 1 << BIT_INSTALLER |              \
	 (gates_t)ANY_HARNESS << FIRST_HARNESS_BIT)

/* Selects the match group that classifies programs. False if the table has none. */
static __always_inline bool choose_kinds(struct decision *d)
{
	struct match_header *header;

	d->view.generation = live_generation(POLICY_APPLIED) ?: live_generation(POLICY_DRY_RUN);
	header = d->view.generation ? find_match_header(d) : NULL;
	if (!header || !header->has_kinds)
		return false;
	matching_of(d)->group = header->groups;
	return true;
}

/*
 * Records the harness in each neighbourhood of the lineage that has none yet. Returns whether the
 * current process is the first process of any of them.
 */
__noinline int claim_neighbourhoods(__u32 id, gates_t kinds)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);
	__u32 harnesses = kinds >> FIRST_HARNESS_BIT, pid = current_pid();
	bool is_first = false;

	for (__u32 level = 0; neighbourhood && level < MAX_NESTING; level++) {
		__u32 each = neighbourhood->lineage[level];
		struct occupant *occupant = bpf_map_lookup_elem(&occupants, &each);

		if (!occupant)
			continue;
		is_first |= occupant->first_pid == pid;
		/* A person starts any harness in an editor's terminals. */
		if (!occupant->harnesses)
			occupant->harnesses = occupant->first_pid == pid && kinds & 1 << BIT_EDITOR
						      ? ANY_HARNESS
						      : harnesses & -harnesses;
	}
	return is_first;
}

/*
 * Enters the new program in `tools`, unless it is a harness or an editor. A neighbourhood's first
 * process counts as a harness even if it is not a known one.
 */
__noinline int classify_program(struct decision *d)
{
	__u64 key = program_key(), facts = FACT(TOOL);
	__u32 id = current_neighbourhood();
	gates_t kinds = 0;

	/* An earlier program's struct file may have had this address. */
	bpf_map_delete_elem(&tools, &key);
	if (!d || !id || !choose_kinds(d))
		return 0;
	if (!(matching_of(d)->known & IS_OF_NO_KIND)) {
		match_group(d);
		kinds = matching_of(d)->kinds;
	}
	if (!(kinds & KINDS))
		matching_of(d)->known |= IS_OF_NO_KIND;
	if ((claim_neighbourhoods(id, kinds) && !(kinds & (1 << BIT_GIT | 1 << BIT_INSTALLER))) ||
	    kinds >> FIRST_HARNESS_BIT || kinds & 1 << BIT_EDITOR)
		return 0;
	facts |= kinds & 1 << BIT_INTERPRETER ? 0 : FACT(PLAIN);
	facts |= kinds & 1 << BIT_INSTALLER ? FACT(INSTALLER) : 0;
	bpf_map_update_elem(&tools, &key, &facts, BPF_ANY);
	return 0;
}

/* Whether the current process runs an editor. Matched now, since its exec may predate the hooks. */
__noinline int is_editor(struct decision *d)
{
	struct task_struct *task = current_task();
	struct match_group *group;

	if (!d || !choose_kinds(d))
		return false;
	group = find_group(d);
	if (!group)
		return false;
	d->act.home_is_unknown = false;
	begin_field(d, group, FIELD_PROGRAM);
	match_dentry(d, (__u64)BPF_CORE_READ(task, mm, exe_file, f_path.dentry));
	return matching_of(d)->hits >> BIT_EDITOR & 1;
}
