/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Computes which gates cover a file: under each of its paths on the host, and relative to the root,
 * the home, the workspace and the git directory.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../containers/homes.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "strict_reading.h"

static __always_inline void read_from(struct decision *d, const struct prefix *anchor, __u32 start,
				      __u32 start_above)
{
	int relation = relate(d, anchor);

	if (relation == BENEATH) {
		run_automaton(d, start, d->start + anchor->length);
	} else if (relation == ABOVE) {
		run_automaton(d, start_above, PATH_BYTES);
		d->act.reach.is_partial = true;
	}
}

/*
 * While the home is unknown, the guessed workspace may really be the home. So only read_strictly()
 * uses the workspace then, and `./` entries can forbid but not permit.
 */
static __always_inline void read_name(struct decision *d, const struct neighbourhood *neighbourhood)
{
	bool home_is_known = neighbourhood->home.length != UNKNOWN_PREFIX;

	run_automaton(d, START_ROOT, d->start);
	if (home_is_known) {
		read_from(d, &neighbourhood->home, START_HOME, START_ABOVE_HOME);
		read_from(d, &neighbourhood->workspace, START_WORKSPACE, START_ABOVE_WORKSPACE);
		read_from(d, &neighbourhood->git_directory, START_GIT_DIRECTORY,
			  START_ABOVE_WORKSPACE);
	}
	if (d->folding || !home_is_known)
		read_strictly(d, neighbourhood);
	/* The cache cannot then derive a child's verdict from the directory's states. */
	if (d->folding || d->has_encoding || !home_is_known)
		d->act.reach.is_partial = true;
}

/* Evaluates the file's path under one mount. Returns 1 if that mount is missing from the map. */
static __always_inline long read_under_mount(struct decision *d, __u32 index,
					     const struct neighbourhood *neighbourhood)
{
	__u32 id = d->mounts.first + index;
	struct placement *mount = bpf_map_lookup_elem(&placements, &id);
	int relation, home;

	if (!mount) {
		count_shortage(SHORTAGE_RECORDS);
		d->names_read = 0;
		return 1;
	}
	relation = relate(d, &mount->root);
	if (relation == ABOVE ||
	    (relation == BENEATH && d->start + mount->root.length == PATH_BYTES))
		d->act.moves_mount_source = true;
	if (relation == ABOVE)
		d->act.reach.is_partial = true;
	if (relation != BENEATH)
		return 0;

	replace_prefix(d, &mount->root, &mount->point);
	read_name(d, neighbourhood);
	home = mount->point.length ? 0 : container_home_length(d);
	if (home)
		run_automaton(d, START_HOME, d->start + home);
	replace_prefix(d, &mount->point, &mount->root);
	d->names_read++;
	return 0;
}

static long read_placement(__u32 index, struct loop *loop)
{
	return read_under_mount(loop->d, index, loop->over);
}

/* Fills d->coverage for the path that spell_path() left. Every rule holds for an unplaced file. */
static __always_inline void evaluate_path(struct decision *d)
{
	struct loop loop = {d, find_neighbourhood(d->view.neighbourhood)};

	clear_coverage(d);
	if (d->storage == STORAGE_MEMORY || d->storage == STORAGE_OWN)
		return;
	d->names_read = 0;
	d->live.gave_up = false;
	if (d->storage == STORAGE_PLACED && loop.over)
		bpf_loop(d->mounts.count, read_placement, &loop, 0);

	if (d->names_read && !d->live.gave_up) {
		settle_gates(d);
	} else {
		d->storage = STORAGE_UNPLACED;
		d->coverage.holds = ~0ULL;
	}
}
