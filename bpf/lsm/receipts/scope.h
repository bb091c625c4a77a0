/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which neighbourhoods get receipts, and keeping every neighbourhood from the signing key. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/receipts_abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"

MAP(receipt_settings, BPF_MAP_TYPE_ARRAY, __u32, struct receipt_settings, 1, 0);

#define HAS_RECEIPTS 1
#define IS_LIMITED 2

__noinline int receipt_status_under(__u32 generation, __u32 id, __u32 policy_slot)
{
	const struct binding *binding;

	if (!generation)
		return 0;
	binding = find_binding(generation, id, policy_slot == POLICY_APPLIED);
	if (binding && binding->enforced)
		return HAS_RECEIPTS | IS_LIMITED;
	return !binding || binding->audited ? HAS_RECEIPTS : 0;
}

/*
 * Returns HAS_RECEIPTS and IS_LIMITED bits. A neighbourhood gets receipts if `agentguard run`
 * started it, or if a rule in any mode applies to it.
 */
__noinline int receipt_status_of(__u32 id)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);
	__u32 applied = live_generation(POLICY_APPLIED);
	__u32 dry_run = live_generation(POLICY_DRY_RUN);
	int status = 0;

	if (!neighbourhood)
		return HAS_RECEIPTS;
	for (__u32 level = 0; level < MAX_NESTING && level < neighbourhood->depth; level++) {
		__u32 each = neighbourhood->lineage[level];

		status |= receipt_status_under(applied, each, POLICY_APPLIED);
		status |= receipt_status_under(dry_run, each, POLICY_DRY_RUN);
		status |= was_matched(each) ? 0 : HAS_RECEIPTS;
	}
	return status;
}

/* The size is compared because btrfs repeats inode numbers across subvolumes. */
static __always_inline bool is_signing_key(struct inode *inode)
{
	struct receipt_settings *key = first_entry(&receipt_settings);

	return key && inode->i_ino == key->key_inode && inode->i_size == key->key_size &&
	       inode->i_sb->s_dev == key->key_fs;
}

/*
 * Whether to deny opening the signing key to a neighbourhood with no enforced rule. A limited one
 * is denied by a path rule, which also logs the attempt.
 */
static __always_inline bool withholds_signing_key(__u32 id, struct inode *inode)
{
	return is_signing_key(inode) && !(receipt_status_of(id) & IS_LIMITED);
}
