/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The verdict cache: the verbs for which no rule holds on a dentry, which are called clear. It
 * never denies; a miss gets a full decision.
 *
 * An entry belongs to one dentry, so each hard link has its own, and cache.bpf.c clears it before
 * that memory is reused. It holds a keyed hash of the neighbourhood and of d_seq of each dentry up
 * to the root. A rename raises d_seq of what it moves. The counts only grow, so if all are
 * unchanged, the path was the cached one when the first of them was loaded. That holds in any order
 * of loads, so a hit needs no barrier.
 *
 * For a directory it also stores the automata's states. A new name is run from those, and if no
 * list entry ends in that name, it has the directory's verdict.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/activity.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "../core/slots.h"
#include "../core/views.h"
#include "../receipts/scope.h"
#include "path_coverage.h"
#include "regions.h"

#define CACHE_DEPTH 48 /* a deeper path is not cached */
#define CACHE_WAYS 4   /* so that a few neighbourhoods can share a file */
#define FILE_BUCKET_BITS 15
#define DIRECTORY_BUCKET_BITS 12
#define CLEAR_MASK (FILE_VERBS >> EVENT_VERBS_SHIFT)
/* The file is no device, /proc entry or signing key, which have guards. */
#define IS_ORDINARY (CLEAR_MASK + 1)
/* Opening it in that way adds nothing to the record of the files that were used (uses.h). */
#define READ_IS_RECORDED (IS_ORDINARY << 1)
#define WRITE_IS_RECORDED (IS_ORDINARY << 2)
#define ENTRY_FLAGS (CLEAR_MASK | IS_ORDINARY | READ_IS_RECORDED | WRITE_IS_RECORDED)
#define REGIONS_SHIFT 8

/* One word each: the digest, with ENTRY_FLAGS in its lowest bits. */
struct file_bucket {
	__u64 ways[CACHE_WAYS];
};

/* Written without a lock. `seal` is a hash over `reach`, so a torn entry reads as a miss. */
struct directory_entry {
	__u64 seal;
	union reach reach;
};

struct directory_bucket {
	struct directory_entry ways[CACHE_WAYS];
};

/*
 * The hash key: random and odd, so that changing it empties the cache. It is 0, which turns the
 * cache off, while the daemon changes a policy, a binding or the table of mounts.
 */
MAP(cache_stamp, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1, 0);
MAP(files_scratch, BPF_MAP_TYPE_ARRAY, __u32, struct file_bucket, 1 << FILE_BUCKET_BITS, 0);
MAP(folders_scratch, BPF_MAP_TYPE_ARRAY, __u32, struct directory_bucket, 1 << DIRECTORY_BUCKET_BITS,
    0);

/*
 * Hashes a dentry's address. The verifier cannot multiply a pointer, but it takes the difference of
 * two pointers for a scalar.
 */
static __always_inline __u64 number_of(struct dentry *dentry, const __u64 *stamp)
{
	__u64 distance = (__u64)dentry;

	asm("%0 -= %1" : "+r"(distance) : "r"(stamp));
	return distance * 0x9e3779b97f4a7c15ULL;
}

static __always_inline __u64 *file_bucket(__u64 number)
{
	__u32 index = number >> (64 - FILE_BUCKET_BITS);

	return bpf_map_lookup_elem(&files_scratch, &index);
}

static __always_inline struct directory_entry *directory_bucket(__u64 number)
{
	__u32 index = number >> (64 - DIRECTORY_BUCKET_BITS);

	return bpf_map_lookup_elem(&folders_scratch, &index);
}

/* The kernel's ids and the daemon's each go up by two. */
static __always_inline __u64 way_of(__u32 id)
{
	return id / 2 % CACHE_WAYS;
}

/* Hashes each d_seq up to the root, with direct loads for speed. 0 if the path is too deep. */
static __always_inline __u64 digest_chain(struct dentry *dentry, __u64 start, __u64 key)
{
	__u64 digest = start * key;

#pragma unroll 4
	for (int depth = 0; depth < CACHE_DEPTH; depth++) {
		struct dentry *child = dentry;

		digest = (digest + *(volatile __u32 *)&child->d_seq) * key;
		dentry = *(struct dentry *volatile *)&child->d_parent;
		if (dentry == child)
			return digest;
	}
	return 0;
}

__noinline int survey_under_view(struct decision *d)
{
	if (!d)
		return 0;
	evaluate_path(d);
	for (__u32 verb = VERB_READ; verb <= VERB_RUN; verb++)
		if (d->storage != STORAGE_PLACED || d->coverage.holds & verb_gates(d, verb))
			d->act.reach.clear &= ~(1 << verb);
	return 0;
}

/*
 * Returns a path's clear verbs, and fills `reach` unless it is NULL. Nothing is clear during a dry
 * run, which logs every file access, or until the daemon has bound the lineage, so that a start
 * needs to empty nobody's cache.
 */
__noinline int survey_path(__u32 id, __u64 dentry, union reach *reach)
{
	struct decision *d = begin(id);
	__u32 clear;

	if (reach)
		*reach = (union reach){};
	if (!d)
		return 0;
	if (!(d->act.flags & EVENT_IN_DRY_RUN) && !d->act.is_provisional) {
		d->act.reach.clear = CLEAR_MASK;
		d->act.reach.generation = d->views[0].generation;
		if (d->act.view_count || reach)
			spell_path(d, dentry);
		if (reach)
			locate(d);
		FOR_EACH_VIEW (d, index)
			survey_under_view(d);
	}
	if (reach)
		*reach = d->act.reach;
	clear = d->act.reach.clear;
	release(d);
	return clear;
}

struct name_run {
	const void *table;
	__u64 name;
	__u64 word;
	__u32 length;
	__u32 state; /* with NEXT_HAS_HITS once an entry has ended */
};

static long run_name_byte(__u32 index, struct name_run *run)
{
	__u8 byte = '/';

	if (index < run->length) {
		if (index % 8 == 0 &&
		    bpf_probe_read_kernel(&run->word, 8, (void *)run->name + index)) {
			run->state = NEXT_HAS_HITS;
			return 1;
		}
		byte = run->word;
		run->word >>= 8;
	}
	run->state = next_state(run->table, run->state, byte);
	/* An automaton that starts inside the name might reach an entry's end. */
	if (run->state & NEXT_FORKS && index < run->length)
		run->state = NEXT_HAS_HITS;
	return run->state == DEAD_STATE || run->state & NEXT_HAS_HITS ? 1 : 0;
}

__noinline int ends_an_entry(__u32 generation, __u32 state, __u64 name, __u32 length)
{
	struct name_run run = {find_table(generation), name, 0, length, state};

	if (!run.table)
		return true;
	bpf_loop(length + 1, run_name_byte, &run, 0);
	return run.state >> 31;
}

__noinline int is_like_directory(const union reach *reach, __u64 address)
{
	struct dentry *dentry = (struct dentry *)address;
	__u64 name;
	__u32 length;

	if (!reach || reach->is_partial || !reach->clear)
		return false;
	name = (__u64)BPF_CORE_READ(dentry, d_name.name);
	length = BPF_CORE_READ(dentry, d_name.len);
#pragma unroll
	for (__u32 index = 0; index < REACH_STATES; index++)
		if (reach->states[index] &&
		    ends_an_entry(reach->generation, reach->states[index], name, length))
			return false;
	return true;
}

static __always_inline __u64 seal(__u64 digest, const union reach *reach, __u64 key)
{
#pragma unroll
	for (int index = 0; index < REACH_WORDS; index++)
		digest = (digest ^ digest >> 32 ^ reach->words[index]) * key;
	return digest;
}

/* What a look-up needs, read once. */
struct probe {
	const __u64 *stamp;
	__u64 key;
	__u32 id;
};

static __always_inline bool begin_probe(struct probe *probe, __u32 id)
{
	probe->stamp = first_entry(&cache_stamp);
	probe->key = probe->stamp ? *(volatile __u64 *)probe->stamp : 0;
	probe->id = id;
	return probe->key;
}

static __always_inline __u64 digest_of(const struct probe *probe, struct dentry *dentry)
{
	return digest_chain(dentry, number_of(dentry, probe->stamp) * probe->key + probe->id,
			    probe->key);
}

/*
 * Returns the clear verbs after a miss, and from REGIONS_SHIFT up its directory's regions. Returns
 * 0 if the dentry's digest is no longer `before`, which means that a rename raced with this.
 */
static __always_inline __u32 learn_verbs(const struct probe *probe, struct dentry *dentry,
					 __u64 before)
{
	struct directory_entry *entry;
	struct dentry *parent;
	union reach directory = {};
	__u64 digest, address;
	__u32 clear;
	bool known;

	/* Names and tables are read after the key and `before`, and before the last digest. */
	full_barrier(&directory.words[0]);
	parent = *(struct dentry *volatile *)&dentry->d_parent;
	entry = directory_bucket(number_of(parent, probe->stamp));
	digest = digest_of(probe, parent);
	address = address_of(dentry);
	/* An odd count means that the dentry is halfway through a rename. */
	if (!entry || !before || !digest || *(volatile __u32 *)&dentry->d_seq & 1)
		return 0;
	entry += way_of(probe->id);
	directory = entry->reach;
	/* Check the seal against the copy on the stack, which no other CPU can change. */
	barrier();
	known = entry->seal == seal(digest, &directory, probe->key);
	if (!known)
		survey_path(probe->id, address_of(parent), &directory);
	clear = directory.clear;
	if (dentry == parent || !is_like_directory(&directory, address))
		clear = survey_path(probe->id, address, NULL);

	full_barrier(&address);
	if (digest_of(probe, dentry) != before)
		return 0;
	if (!known) {
		entry->reach = directory;
		entry->seal = seal(digest, &directory, probe->key);
	}
	return (clear & CLEAR_MASK) | directory.regions << REGIONS_SHIFT;
}

static __always_inline bool are_all(__u32 verbs, __u64 clear)
{
	return !(verbs >> EVENT_VERBS_SHIFT & ~(clear & CLEAR_MASK));
}

/* Whether no rule with one of these verbs holds for a name, which need not exist. */
static __always_inline bool is_clear_name(__u32 id, struct dentry *dentry, __u32 verbs)
{
	struct probe probe;

	return begin_probe(&probe, id) &&
	       are_all(verbs, learn_verbs(&probe, dentry, digest_of(&probe, dentry)));
}

static __always_inline bool is_ordinary(struct inode *inode)
{
	__u32 type = inode->i_mode & S_IFMT;

	return type != S_IFCHR && type != S_IFBLK && inode->i_sb->s_magic != PROC_SUPER_MAGIC &&
	       !is_signing_key(inode);
}

/*
 * Returns a word with an open file's ENTRY_FLAGS. Its dentry has passed d_instantiate, so it can
 * have its own entry.
 */
static __always_inline __u64 file_entry(__u32 id, struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;
	__u64 digest, found, *entry;
	struct probe probe;

	if (!begin_probe(&probe, id))
		return 0;
	entry = file_bucket(number_of(dentry, probe.stamp));
	if (!entry)
		return 0;
	entry += way_of(id);
	digest = digest_of(&probe, dentry);
	found = *(volatile __u64 *)entry;
	if (!digest)
		return 0;
	if ((found ^ digest) > ENTRY_FLAGS) {
		__u32 learned = learn_verbs(&probe, dentry, digest);
		struct inode *inode = file->f_inode;

		found = (digest & ~(__u64)ENTRY_FLAGS) | (learned & CLEAR_MASK) |
			(is_ordinary(inode) ? IS_ORDINARY : 0);
		if (is_ordinary_reading(learned >> REGIONS_SHIFT, inode->i_mode))
			found |= READ_IS_RECORDED;
		*(volatile __u64 *)entry = found;
	}
	return found;
}

/* Adds flags to the word that file_entry() returned, if the cache still holds it. */
static __always_inline void add_to_entry(__u32 id, struct file *file, __u64 word, __u32 flags)
{
	const __u64 *stamp = first_entry(&cache_stamp);
	__u64 *ways = word && stamp ? file_bucket(number_of(file->f_path.dentry, stamp)) : NULL;

	if (ways)
		__sync_val_compare_and_swap(ways + way_of(id), word, word | flags);
}
