/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Remembers the dentries for which no rule holds. It never denies: all else gets a whole decision.
 *
 * An entry belongs to one dentry, so each hard link has its own, and cache.bpf.c clears it before
 * that memory names anything else. It holds a digest of the neighbourhood and of the sequence count
 * of each dentry up to the root. A rename raises the count of what it moves. Counts only grow, and
 * the walk starts at the leaf, so if all are as they were, the path held whole when the walk began.
 *
 * A new name in a known directory is run from where the automata stood at that directory. If no
 * entry of a list ends in it, whatever holds for the directory holds for it.
 */
#pragma once

#define CACHE_DEPTH 48 /* a deeper path is not cached */
#define CACHE_WAYS 4   /* so that a few neighbourhoods can share a file */
#define FILE_BUCKET_BITS 15
#define DIRECTORY_BUCKET_BITS 12
#define CLEAR_MASK (FILE_VERBS >> EVENT_VERBS_SHIFT)

/* One word each: the digest, with the verbs that are clear in its lowest bits. */
struct file_bucket {
	__u64 ways[CACHE_WAYS];
};

/* Written without a lock. A mixture of two entries does not have its seal. */
struct directory_entry {
	__u64 seal;
	union reach reach;
};

struct directory_bucket {
	struct directory_entry ways[CACHE_WAYS];
};

/*
 * The digests' key: random and odd. It is 0 while the daemon changes a policy, a neighbourhood or
 * the table of mounts, and a new one follows.
 */
MAP(cache_stamp, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1, 0);
MAP(files_scratch, BPF_MAP_TYPE_ARRAY, __u32, struct file_bucket, 1 << FILE_BUCKET_BITS, 0);
MAP(folders_scratch, BPF_MAP_TYPE_ARRAY, __u32, struct directory_bucket, 1 << DIRECTORY_BUCKET_BITS,
    0);

/* The verifier allows no arithmetic on a pointer, but its distance from a fixed one is a number. */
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

/* A polynomial in the key, with plain loads and no helper. 0 for a path that is too deep. */
static __always_inline __u64 digest_chain(struct dentry *dentry, __u64 start, __u64 key)
{
	__u64 digest = start * key;

#pragma nounroll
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

static __always_inline __u64 seal(__u64 digest, const union reach *reach, __u64 key)
{
#pragma unroll
	for (int index = 0; index < 3; index++)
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

/* The verbs that are clear. Nothing counts unless the dentry's digest is `before` afterwards. */
static __always_inline __u32 learn_verbs(const struct probe *probe, struct dentry *dentry,
					 __u64 before)
{
	struct dentry *parent = *(struct dentry *volatile *)&dentry->d_parent;
	struct directory_entry *entry = directory_bucket(number_of(parent, probe->stamp));
	__u64 digest = digest_of(probe, parent), address = address_of(dentry);
	union reach directory, file;
	__u32 clear;
	bool known;

	/* An odd count means that the dentry is halfway through a rename. */
	if (!entry || !before || !digest || *(volatile __u32 *)&dentry->d_seq & 1)
		return 0;
	entry += way_of(probe->id);
	directory = entry->reach;
	/* The seal is of the copy, which nobody else changes. */
	barrier();
	known = entry->seal == seal(digest, &directory, probe->key);
	if (!known)
		survey_path(probe->id, address_of(parent), &directory);
	clear = directory.clear;
	if (dentry == parent || !is_like_directory(&directory, address)) {
		survey_path(probe->id, address, &file);
		clear = file.clear;
	}

	__sync_lock_test_and_set(&address, 0);
	if (digest_of(probe, dentry) != before)
		return 0;
	if (!known) {
		entry->reach = directory;
		entry->seal = seal(digest, &directory, probe->key);
	}
	return clear & CLEAR_MASK;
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

/* The same for an open file, whose dentry has been through cache.bpf.c and so can have an entry. */
static __always_inline bool is_clear_file(__u32 id, struct file *file, __u32 verbs)
{
	struct dentry *dentry = file->f_path.dentry;
	__u64 digest, found, *entry;
	struct probe probe;

	if (!begin_probe(&probe, id))
		return false;
	entry = file_bucket(number_of(dentry, probe.stamp));
	if (!entry)
		return false;
	entry += way_of(id);
	digest = digest_of(&probe, dentry);
	found = *(volatile __u64 *)entry;
	if (!digest)
		return false;
	if ((found ^ digest) > CLEAR_MASK) {
		found = (digest & ~(__u64)CLEAR_MASK) | learn_verbs(&probe, dentry, digest);
		*(volatile __u64 *)entry = found;
	}
	return are_all(verbs, found);
}
