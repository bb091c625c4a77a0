/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Remembers the paths for which no rule holds. It never denies: all else gets a whole decision.
 *
 * Entries are found by a digest of the path, the neighbourhood and a stamp, so nothing is ever
 * invalidated. A rename or another hard link is another path, and the stamp changes with the
 * policy, the neighbourhoods and the host's mounts.
 *
 * A new name in a known directory is run from where the automata stood at that directory. If no
 * entry ends in it, whatever holds for the directory holds for it.
 */
#pragma once

#define FILE_BITS 17
#define DIRECTORY_BITS 14
#define CLEAR_MASK (FILE_VERBS >> EVENT_VERBS_SHIFT)

/* Written without a lock. A mixture of two entries does not have its seal. */
struct directory_entry {
	__u64 seal;
	union reach reach;
};

/* One word each: the digest, with the verbs that are clear in its lowest bits. */
MAP(files_scratch, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1 << FILE_BITS, 0);
MAP(directories_scratch, BPF_MAP_TYPE_ARRAY, __u32, struct directory_entry, 1 << DIRECTORY_BITS, 0);

/* The stamp is left alone while the daemon has the cache off, since a new one follows. */
static __always_inline void forget_verdicts(void)
{
	struct cache_keys *keys = first_entry(&cache_keys);
	__u64 stamp = keys ? keys->stamp : 0;

	if (stamp)
		__sync_val_compare_and_swap(&keys->stamp, stamp, stamp + 2);
}

__noinline int survey_under_view(struct decision *d)
{
	if (!d)
		return 0;
	find_path(d);
	for (__u32 verb = VERB_READ; verb <= VERB_RUN; verb++)
		if (d->storage != STORAGE_PLACED || d->finding.holds & verb_gates(d, verb))
			d->act.reach.clear &= ~(1 << verb);
	return 0;
}

/* Leaves `reach` empty during a dry run, in which every act on a file is recorded. */
__noinline int survey_path(__u32 id, __u64 dentry, union reach *reach)
{
	struct decision *d;

	if (!reach)
		return 0;
	*reach = (union reach){};
	d = begin(id);
	if (!d)
		return 0;
	if (!(d->act.flags & EVENT_IN_DRY_RUN)) {
		d->act.reach.clear = CLEAR_MASK;
		d->act.reach.generation = d->views[0].generation;
		if (d->act.view_count)
			spell_path(d, dentry);
		FOR_EACH_VIEW (d, index)
			survey_under_view(d);
		*reach = d->act.reach;
	}
	release(d);
	return 0;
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

static __always_inline __u64 seal(const struct cache_keys *keys, __u64 digest,
				  const union reach *reach)
{
	return digest + nh(reach->words[0], keys->of_reach[0]) +
	       nh(reach->words[1], keys->of_reach[1]) + nh(reach->words[2], keys->of_reach[2]);
}

/* Returns the verbs that are clear. Nothing counts unless the path is the same afterwards. */
static __always_inline __u32 learn_path(__u32 id, struct dentry *dentry,
					const struct cache_keys *keys, __u64 seed,
					const struct path_digest *digest)
{
	__u32 index = digest->directory >> (64 - DIRECTORY_BITS), clear;
	struct directory_entry *entry = bpf_map_lookup_elem(&directories_scratch, &index);
	__u64 address = address_of(dentry);
	union reach directory, file;
	struct path_digest again;
	bool known;

	if (!entry)
		return 0;
	directory = entry->reach;
	/* The seal is of the copy, which nobody else changes. */
	barrier();
	known = entry->seal == seal(keys, digest->directory, &directory);
	if (!known)
		survey_path(id, (__u64)BPF_CORE_READ(dentry, d_parent), &directory);
	clear = directory.clear;
	if (dentry == dentry->d_parent || !is_like_directory(&directory, address)) {
		survey_path(id, address, &file);
		clear = file.clear;
	}

	__sync_lock_test_and_set(&address, 0);
	if (!digest_dentry(&again, dentry, keys, seed) || again.file != digest->file)
		return 0;
	if (!known) {
		entry->reach = directory;
		entry->seal = seal(keys, digest->directory, &directory);
	}
	return clear & CLEAR_MASK;
}

/* Whether no rule with one of these verbs holds for the file. */
static __always_inline bool is_known_clear(__u32 id, struct dentry *dentry, __u32 verbs)
{
	const struct cache_keys *keys = first_entry(&cache_keys);
	__u64 seed = keys ? *(volatile __u64 *)&keys->stamp : 0, *slot, found;
	struct path_digest digest;
	__u32 index;

	if (!seed)
		return false;
	seed = seed * keys->of_stamp + id * keys->of_neighbourhood;
	if (!digest_dentry(&digest, dentry, keys, seed))
		return false;
	index = digest.file >> (64 - FILE_BITS);
	slot = bpf_map_lookup_elem(&files_scratch, &index);
	if (!slot)
		return false;
	found = *(volatile __u64 *)slot;
	if ((found ^ digest.file) > CLEAR_MASK) {
		found = (digest.file & ~(__u64)CLEAR_MASK) |
			learn_path(id, dentry, keys, seed, &digest);
		*(volatile __u64 *)slot = found;
	}
	return !(verbs >> EVENT_VERBS_SHIFT & ~(found & CLEAR_MASK));
}
