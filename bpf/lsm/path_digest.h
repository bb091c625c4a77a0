/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A digest of a dentry's path, cheap enough for every open: plain loads, and no helper for a name
 * of up to 16 bytes. It is NH, the hash of UMAC, under keys that no process can read, so none can
 * choose two paths that collide.
 *
 * It covers every byte of every name, so a dentry whose memory is used again is not mistaken for
 * the last. It also covers each dentry's address and sequence count. Counts only grow, and the walk
 * starts at the leaf, so if all are as they once were, the path held whole when the walk began.
 */
#pragma once

#define SHORT_NAME_BYTES 16 /* always stored in the dentry itself */

MAP(cache_keys, BPF_MAP_TYPE_ARRAY, __u32, struct cache_keys, 1, 0);

struct path_digest {
	__u64 directory;
	__u64 file;
};

static __always_inline __u64 nh(__u64 word, __u64 key)
{
	word += key;
	return (__u32)word * (word >> 32);
}

/* 0 if it cannot be read. */
__noinline __u64 digest_long_name(__u64 name, __u64 length)
{
	const struct cache_keys *keys = first_entry(&cache_keys);
	__u64 words[CACHED_NAME_BYTES / 8] = {}, sum = 0;

	if (!keys || length > sizeof(words) ||
	    bpf_probe_read_kernel(words, BOUND(length, sizeof(words) + 1), (void *)name))
		return 0;
	for (__u32 index = 0; index < CACHED_NAME_BYTES / 8; index++) {
		if (index * 8 >= length)
			break;
		sum += nh(words[index], keys->of_long_name[index]);
	}
	return sum;
}

static __always_inline const __u64 *short_name(struct dentry *dentry)
{
	if (bpf_core_field_exists(dentry->d_iname))
		return (void *)&dentry->d_iname;
	return (void *)&((struct dentry___6_14 *)dentry)->d_shortname;
}

/* The verifier allows no arithmetic on a pointer, but the difference of two is a number. */
static __always_inline __u64 distance(const void *pointer, const void *base)
{
	__u64 difference = (__u64)pointer;

	asm("%0 -= %1" : "+r"(difference) : "r"(base));
	return difference;
}

static __always_inline bool add_name(__u64 *sum, struct dentry *dentry,
				     const struct name_keys *keys, const void *base)
{
	__u64 sequence = *(__u32 *)&dentry->d_seq, length = dentry->d_name.len, word;

	*sum += nh(sequence << 32 | length, keys->length) + distance(dentry, base) * keys->address;
	if (length <= 8) {
		word = short_name(dentry)[0];
	} else if (length <= SHORT_NAME_BYTES) {
		word = short_name(dentry)[0];
		*sum += nh(short_name(dentry)[1], keys->words[1]);
	} else {
		word = digest_long_name((__u64)BPF_CORE_READ(dentry, d_name.name), length);
		if (!word)
			return false;
	}
	*sum += nh(word, keys->words[0]);
	return true;
}

/* False for a path that has no digest. A file system's root counts as its own directory. */
static __always_inline bool digest_dentry(struct path_digest *digest, struct dentry *dentry,
					  const struct cache_keys *keys, __u64 sum)
{
	const struct name_keys *next = keys->of_directories;
	__u64 leaf = 0;

	if (!add_name(&leaf, dentry, &keys->of_leaf, keys))
		return false;
	dentry = dentry->d_parent;
	for (;;) {
		struct dentry *parent = dentry->d_parent;

		if (parent == dentry)
			break;
		if (next == keys->of_directories + CACHE_DEPTH ||
		    !add_name(&sum, dentry, next++, keys))
			return false;
		dentry = parent;
	}
	digest->directory = sum + dentry->d_sb->s_dev * keys->of_file_system;
	digest->file = digest->directory + leaf;
	return !(dentry->d_flags & DCACHE_DISCONNECTED);
}
