/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An image names its users as it likes, so the host's account says nothing of where their homes
 * are. On a container's root file system, each directory in /home counts as the caller's own.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"

#define HOMES "home/"
#define HOMES_LENGTH (sizeof(HOMES) - 1)
#define USER_NAME_BYTES 32

/* A sandbox may have made the host's own root its root too, as on a live system's overlay. */
static __always_inline bool is_on_container_root(struct decision *d)
{
	__u32 fs = d->fs, id = d->mounts.first;
	struct placement *first;

	if (!bpf_map_lookup_elem(&container_roots, &fs))
		return false;
	first = bpf_map_lookup_elem(&placements, &id);
	return first && (id == AT_ROOT || first->point.length);
}

/* Returns the length of the "home/NAME/" that the path in d->bytes begins with, or 0. */
__noinline int container_home_length(struct decision *d)
{
	__u32 length;

	if (!d || d->start + HOMES_LENGTH >= PATH_BYTES || !is_on_container_root(d))
		return 0;
#pragma unroll
	for (length = 0; length < HOMES_LENGTH; length++)
		if (d->bytes[BOUND(d->start + length, PATH_BYTES)] != HOMES[length])
			return 0;
	for (; length <= HOMES_LENGTH + USER_NAME_BYTES; length++)
		if (d->bytes[BOUND(d->start + length, PATH_BYTES)] == '/')
			return length + 1;
	return 0;
}
