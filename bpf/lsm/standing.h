/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which neighbourhoods get receipts, and keeping all of them from the key that signs those. */
#pragma once

MAP(receipt_settings, BPF_MAP_TYPE_ARRAY, __u32, struct receipt_settings, 1, 0);

#define HAS_RECEIPTS 1
#define IS_LIMITED 2

__noinline int standing_under(__u32 generation, __u32 id, __u32 layer)
{
	const struct binding *binding;

	if (!generation)
		return 0;
	binding = find_binding(generation, id, layer == LAYER_APPLIED);
	if (binding && binding->enforced)
		return HAS_RECEIPTS | IS_LIMITED;
	return !binding || binding->audited ? HAS_RECEIPTS : 0;
}

/* Receipts are for what `run` started, and for whatever has a rule, in any mode. */
__noinline int standing_of(__u32 id)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);
	__u32 applied = live_generation(LAYER_APPLIED);
	__u32 dry_run = live_generation(LAYER_DRY_RUN);
	int standing = 0;

	if (!neighbourhood)
		return HAS_RECEIPTS;
	for (__u32 level = 0; level < MAX_NESTING && level < neighbourhood->depth; level++) {
		__u32 each = neighbourhood->lineage[level];

		standing |= standing_under(applied, each, LAYER_APPLIED);
		standing |= standing_under(dry_run, each, LAYER_DRY_RUN);
		standing |= was_matched(each) ? 0 : HAS_RECEIPTS;
	}
	return standing;
}

/*
 * The guards keep a limited neighbourhood from the signing key, and log the attempt. This keeps the
 * others from it. The size is compared too, because btrfs repeats inode numbers across subvolumes.
 */
static __always_inline bool withholds_signing_key(__u32 id, struct inode *inode)
{
	struct receipt_settings *key = first_entry(&receipt_settings);

	return key && inode->i_ino == key->key_inode && inode->i_size == key->key_size &&
	       inode->i_sb->s_dev == key->key_fs && !(standing_of(id) & IS_LIMITED);
}
