/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs one group of matches over the program that is starting. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/match_abi.h"
#include "../core/decision.h"
#include "matching.h"
#include "script_argument.h"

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

/* Selects a field's automaton. Returns false if no match in the group tests that field. */
static __always_inline bool begin_field(struct decision *d, struct match_group *group, __u32 field)
{
	struct matching *m = matching_of(d);

	m->start = group->starts[field];
	m->start_without_home = d->act.home_is_unknown ? group->starts_without_home[field] : 0;
	m->hits = group->unasked[field];
	m->tail_start = TAIL_BYTES;
	return m->start != DEAD_STATE;
}

/* Sets `held` to the matches whose program, script and cgroup fit. The caller checks the uid. */
__noinline int match_group(struct decision *d)
{
	struct task_struct *task = current_task();
	struct match_group *group;
	struct loop loop = {d};
	struct matching *m;

	if (!d)
		return 0;
	m = matching_of(d);
	m->held = m->kinds = 0;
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
	m->kinds = m->held | m->hits;
	m->held &= m->hits & 1 << BIT_OWN_CODE ? 0 : m->hits;
	m->may_fit |= m->held >> FIRST_MATCH_BIT || m->kinds & 1 << BIT_INTERPRETER;

	if (m->held && begin_field(d, group, FIELD_CGROUP)) {
		m->cursor = (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp, kn);
		d->start = PATH_BYTES;
		bpf_loop(CGROUP_DEPTH, prepend_cgroup, &loop, 0);
		match_name(d);
		m->held &= m->hits;
	}
	return 0;
}
