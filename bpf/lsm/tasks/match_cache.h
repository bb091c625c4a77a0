/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Remembers the programs that no match can fit, whatever their arguments, user and cgroup, and
 * those of no special kind. It never gives a tag; a miss runs the automata.
 *
 * An entry is a keyed hash of the file system, and of the address, name hash and d_seq of each
 * dentry up to the root. So a rename, or the reuse of a dentry's memory, reads as a miss. The key
 * is the verdict cache's, which changes with the policy, its matches and the table of mounts.
 */
#pragma once

#include "../../include/kernel.h"
#include "../core/maps.h"
#include "../files/cache.h"

#define PROGRAM_BITS 10
#define FITS_NO_MATCH 1
#define IS_OF_NO_KIND 2
#define PROGRAM_FLAGS (FITS_NO_MATCH | IS_OF_NO_KIND)

MAP(programs_scratch, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1 << PROGRAM_BITS, 0);

/* Returns 0 if the cache is off, the path is too deep, or a rename is under way. */
static __always_inline __u64 digest_program(struct dentry *dentry)
{
	const __u64 *stamp = first_entry(&cache_stamp);
	__u64 key = stamp ? *(volatile __u64 *)stamp : 0, digest = dentry->d_sb->s_dev;
	__u32 sequences = 0;

	if (!key)
		return 0;
#pragma nounroll
	for (int depth = 0; depth < CACHE_DEPTH; depth++) {
		struct dentry *child = dentry;
		__u32 sequence = *(volatile __u32 *)&child->d_seq;

		sequences |= sequence;
		digest = (digest ^ digest >> 32 ^ number_of(child, stamp)) * key;
		digest = (digest ^ digest >> 32 ^ (__u64)child->d_name.hash << 32 ^ sequence) * key;
		dentry = *(struct dentry *volatile *)&child->d_parent;
		if (dentry == child)
			return sequences & 1 ? 0 : digest & ~(__u64)PROGRAM_FLAGS;
	}
	return 0;
}

static __always_inline __u64 *program_entry(__u64 digest)
{
	__u32 index = digest >> (64 - PROGRAM_BITS);

	return digest ? bpf_map_lookup_elem(&programs_scratch, &index) : NULL;
}

/* Returns the PROGRAM_FLAGS that are known of the program with this digest. */
static __always_inline __u32 recall_program(__u64 digest)
{
	__u64 *entry = program_entry(digest);
	__u64 found = entry ? *(volatile __u64 *)entry ^ digest : 0;

	return found > PROGRAM_FLAGS ? 0 : found;
}

static __always_inline void remember_program(__u64 digest, __u32 flags)
{
	__u64 *entry = program_entry(digest);

	if (entry)
		*(volatile __u64 *)entry = digest | flags;
}
