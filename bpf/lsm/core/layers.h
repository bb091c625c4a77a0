/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the user's and the project's layer of a neighbourhood. Each adds views to a decision, and a
 * view can only deny, so no layer lifts a limit.
 *
 * The daemon binds each neighbourhood's layers. Until then, those that it already knows for that
 * user and that workspace apply.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/match_abi.h"
#include "../../include/scopes_abi.h"
#include "decision.h"
#include "digests.h"
#include "maps.h"
#include "origins.h"

HASH(tag_layers, struct tag_layer_key, struct layer_binding, (16 * TABLE_SLOTS));

static __always_inline bool has_layers(void)
{
	struct scope_settings *settings = first_entry(&scope_settings);

	return settings && settings->has_layers;
}

static __always_inline __u32 layer_epoch(void)
{
	struct scope_settings *settings = first_entry(&scope_settings);

	return settings ? settings->layer_epoch : 0;
}

/* NULL if there is no such layer. */
static __always_inline const struct layer_binding *find_layer(__u32 id, const struct layering *own,
							      __u32 kind)
{
	struct tag_layer_key key = {};
	struct origin *origin;

	if (own && own->is_bound)
		return &own->layers[BOUND(kind, LAYER_KINDS)];
	origin = find_origin(id);
	if (!origin || origin->flags & ORIGIN_TENTATIVE)
		return NULL;
	if (kind == LAYER_PROJECT) {
		if (!own || !own->project)
			return NULL;
		key.scope.project = own->project;
	}
	key.scope.uid = origin->uid;
	key.tag = origin->tag;
	return bpf_map_lookup_elem(&tag_layers, &key);
}

static long digest_workspace_byte(__u32 index, struct loop *loop)
{
	struct scope_settings *settings = first_entry(&scope_settings);
	const struct prefix *workspace = loop->over;
	struct decision *d = loop->d;

	if (settings)
		d->cursor = digest_with(settings->keys, d->cursor,
					workspace->bytes[BOUND(index, PREFIX_BYTES)]);
	return 0;
}

/* Returns the `project` of a scope, or 0 for no workspace. */
__noinline __u64 digest_workspace(struct decision *d, const struct prefix *workspace)
{
	struct loop loop = {d, workspace};

	if (!d || !workspace || workspace->length > PREFIX_BYTES)
		return 0;
	d->cursor = seeded_digest(SEED_PATH);
	bpf_loop(workspace->length, digest_workspace_byte, &loop, 0);
	return d->cursor;
}
