/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Guesses a matched program's workspace: the nearest directory with a `.git`, or else its working
 * directory. A hook cannot look a name up, so it finds `.git` only in the dentry cache. The daemon
 * later reads the disk and corrects the guess.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/match_abi.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/paths.h"
#include "matching.h"

#define SIBLINGS_READ 4096 /* in one directory */
#define SEARCH_STEPS (16 * SIBLINGS_READ)

static __always_inline bool is_git_entry(struct dentry *dentry)
{
	__u32 name = 0;

	if (BPF_CORE_READ(dentry, d_name.len) != sizeof(name) || !BPF_CORE_READ(dentry, d_inode))
		return false;
	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(dentry, d_name.name));
	return name == bpf_htonl(0x2e676974); /* ".git" */
}

/*
 * The list of children is read without d_lock. A race can only hide `.git`, and SIBLINGS_READ ends
 * any cycle.
 */
static long seek_git_entry(__u32 round, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);
	struct dentry *directory = (struct dentry *)m->cursor;
	void *head = children_of(directory), *next = NULL;
	struct dentry *parent;

	bpf_probe_read_kernel(&next, sizeof(next), m->sibling ? (void *)m->sibling : head);
	if (next && next != head && m->siblings_read++ < SIBLINGS_READ) {
		m->sibling = (__u64)next;
		m->hits = is_git_entry(child_at(next));
		return m->hits ? 1 : 0;
	}
	parent = BPF_CORE_READ(directory, d_parent);
	m->cursor = (__u64)parent;
	m->sibling = 0;
	m->siblings_read = 0;
	return parent == directory ? 1 : 0;
}

static long take_first_placement(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;

	if (!place_under(d, index))
		return 0;
	d->names_read = 1;
	return 1;
}

/* Makes the directory the workspace, unless it is a home, lies above one, or has no name here. */
__noinline int offer_workspace(struct decision *d, __u64 directory)
{
	struct match_header *header;
	struct loop loop = {d};
	struct matching *m;
	__u32 length;

	if (!d)
		return false;
	m = matching_of(d);
	spell_path(d, directory);
	d->names_read = 0;
	if (d->storage == STORAGE_PLACED)
		bpf_loop(d->mounts.count, take_first_placement, &loop, 0);
	length = PATH_BYTES - d->start;
	header = find_match_header(d);
	if (!d->names_read || length > PREFIX_BYTES || !header)
		return false;

	m->start = header->start_homes;
	m->start_without_home = 0;
	m->tail_start = TAIL_BYTES;
	match_name(d);
	loop.over = find_match_table(d);
	if (!loop.over)
		return false;
	bpf_loop(states_after(d)->count, read_outlook, &loop, 0);
	if (d->coverage.seen.may_include)
		return false;
	m->draft.workspace.length = length;
	bpf_probe_read_kernel(m->draft.workspace.bytes, BOUND(length, PREFIX_BYTES + 1),
			      &d->bytes[BOUND(d->start, PATH_BYTES)]);
	return true;
}

static __always_inline void infer_workspace(struct decision *d)
{
	struct matching *m = matching_of(d);
	struct loop loop = {d};

	m->draft.workspace.length = NO_PREFIX;
	m->draft.git_directory.length = NO_PREFIX;
	m->cursor = m->directory;
	m->sibling = 0;
	m->siblings_read = 0;
	m->hits = 0;
	bpf_loop(SEARCH_STEPS, seek_git_entry, &loop, 0);
	if (!m->hits || !offer_workspace(d, m->cursor))
		offer_workspace(d, m->directory);
}
