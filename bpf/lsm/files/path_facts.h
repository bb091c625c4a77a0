/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Computes the facts that a lapse can require: about the file, its directory and the calling
 * program. They can change while the path stays the same, so no verdict that uses one is cached.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../../include/match_abi.h"
#include "../config/marks.h"
#include "../config/trust.h"
#include "../containers/homes.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"

#define MAX_PROGRAMS 16384
#define IN_PLACE_DEPTH 256 /* a deeper file is not in place */

/*
 * The facts of each tagged process that is no harness, by its mm->exe_file, which forks share and
 * each exec replaces. A process with no entry counts as a harness, which is the stricter reading.
 */
LRU(tools, __u64, __u64, MAX_PROGRAMS);

static __always_inline __u64 program_key(void)
{
	struct task_struct *task = current_task();

	return (__u64)BPF_CORE_READ(task, mm, exe_file);
}

static __always_inline __u64 mark_facts(__u64 inode)
{
	struct task_struct *task = current_task();
	struct mark *mark = mark_at(inode);
	__u64 facts = 0;

	if (!mark || !(mark->flags & MARK_GUARDED))
		facts |= FACT(UNMARKED);
	if (!mark)
		return facts;
	if (mark->flags & MARK_OWN)
		facts |= FACT(AGENT_MADE);
	if (is_markers_tree(mark))
		facts |= FACT(OWN_TREE) | (mark->flags & MARK_OWN ? FACT(OWN) : 0);
	if (BPF_CORE_READ(task, group_leader, start_boottime) < mark->since)
		facts |= FACT(OLDER);
	return facts;
}

__noinline __u64 file_facts(__u64 inode)
{
	__u32 type = BPF_CORE_READ((struct inode *)inode, i_mode) & S_IFMT, verdict;

	if (!inode)
		return FACT(ABSENT);
	if (type == S_IFDIR)
		return FACT(DIRECTORY) | FACT(UNMARKED);
	verdict = secret_verdict(inode);
	return mark_facts(inode) | (verdict & SECRET_PUBLIC ? FACT(PUBLIC) : 0) |
	       (verdict & SECRET_DISPOSABLE ? FACT(DISPOSABLE) : 0);
}

static long climb_in_place(__u32 level, struct loop *loop)
{
	struct decision *d = loop->d;
	struct dentry *dentry = (struct dentry *)d->cursor;
	struct inode_key directory;

	read_lasting_key(BPF_CORE_READ(dentry, d_inode), &directory);
	if (bpf_map_lookup_elem(&moved_directories, &directory))
		return 1;
	d->cursor = (__u64)BPF_CORE_READ(dentry, d_parent);
	if (d->cursor != (__u64)dentry)
		return 0;
	d->cursor = 0;
	return 1;
}

/* Whether neither the dentry nor any of its ancestors is in `moved_directories`. */
__noinline int is_in_place(struct decision *d, __u64 dentry)
{
	struct loop loop = {d};

	if (!d)
		return false;
	d->cursor = dentry;
	bpf_loop(IN_PLACE_DEPTH, climb_in_place, &loop, 0);
	return !d->cursor;
}

static __always_inline __u8 as_in_slug(__u8 byte)
{
	return (__u8)((byte | 0x20) - 'a') < 26 || (__u8)(byte - '0') < 10 ? byte : '-';
}

/*
 * d->state counts the bytes of this name that fit the slug, and d->differs is set if one did not.
 */
static long compare_slug_byte(__u32 index, struct loop *loop)
{
	const struct prefix *workspace = loop->over;
	struct decision *d = loop->d;
	__u8 byte = d->bytes[BOUND(d->start + index, PATH_BYTES)], wanted = '/';

	if (!d->differs && d->state && d->state == workspace->length &&
	    (byte == '/' || byte == '-'))
		return 1;
	if (d->state)
		wanted = workspace->bytes[BOUND(d->state - 1, PREFIX_BYTES)];
	d->differs |= byte != as_in_slug(wanted);
	/* A character outside ASCII is one dash, whatever its length. */
	d->state++;
	for (int skipped = 0; skipped < 3; skipped++)
		if ((workspace->bytes[BOUND(d->state - 1, PREFIX_BYTES)] & 0xc0) == 0x80)
			d->state++;
	if (byte == '/')
		d->state = d->differs = 0;
	return 0;
}

/*
 * Whether a component of the path starts with the workspace's slug, such as "-home-dev-app" for
 * /home/dev/app. Harnesses name their directories of per-project state so. In a container the slug
 * is of another path, and all that its root file system holds is that container's own.
 */
__noinline int is_own_project(struct decision *d)
{
	struct neighbourhood *neighbourhood = d ? find_neighbourhood(d->view.neighbourhood) : NULL;
	struct loop loop = {d};

	if (!neighbourhood)
		return false;
	if (is_on_container_root(d))
		return true;
	/* With no workspace, the harness was started in the home. */
	loop.over = neighbourhood->workspace.length == NO_PREFIX ? &neighbourhood->home
								 : &neighbourhood->workspace;
	d->state = d->differs = 0;
	bpf_loop(PATH_BYTES - d->start, compare_slug_byte, &loop, 0);
	return d->state;
}

/* The harness's bit. It is unknown for a process that was tagged while running, so all are set. */
static __always_inline __u64 harness_facts(__u32 id)
{
	struct occupant *occupant = bpf_map_lookup_elem(&occupants, &id);

	return (__u64)(occupant ? occupant->harnesses : ANY_HARNESS) << FIRST_HARNESS_FACT;
}

/* Computes all the facts for one side. spell_path() must have run for that side. */
__noinline int learn_facts(struct decision *d, __u32 side)
{
	__u64 key = program_key(), *program = bpf_map_lookup_elem(&tools, &key), dentry, facts;

	if (!d)
		return 0;
	dentry = d->act.dentries[BOUND(side, SIDES)];
	facts = d->act.given[BOUND(side, SIDES)] | file_facts(inode_at(dentry));
	facts |= program ? *program : FACT(HARNESS);
	facts |= harness_facts(d->view.neighbourhood);
	if (is_in_place(d, dentry))
		facts |= FACT(IN_PLACE);
	if (facts >> FIRST_HARNESS_FACT && is_own_project(d))
		facts |= FACT(OWN_PROJECT);
	if (facts & WRITE_FACTS && is_cleared(d, dentry))
		facts |= FACT(CLEARED);
	d->act.facts[BOUND(side, SIDES)] = facts;
	return 0;
}
