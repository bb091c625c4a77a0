/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The layouts for approvals and layers. An approval lifts a rule that asks, for one target. A layer
 * is a user's or a project's own policy, with tables of its own. Both belong to a scope.
 */
#pragma once

#include <linux/types.h>

#include "abi.h"

#define MAX_APPROVAL_KEYS 131072
#define EXPIRIES_PER_KEY 4
#define NAMES_PER_ADDRESS 8

/* Whose agents: one tree's, a user's in one workspace, or all of a user's. Other fields are 0. */
struct scope {
	__u64 project; /* the workspace's digest */
	__u32 uid;
	__u32 tree;
};

/* A digest is made as in names_abi.h, but first byte first, and starts from one of these. */
enum digest_seed {
	SEED_PATH = 1,
	SEED_ABSTRACT,
	SEED_HOST,
	SEED_ADDRESS,
};

struct scope_settings {
	__u32 keys[2];	   /* the digests' multipliers */
	__u32 has_layers;  /* 0 spares each decision the look-ups */
	__u32 layer_epoch; /* goes up when a neighbourhood's layers change */
};

struct approval_key {
	struct scope scope;
	__u64 target; /* a digest. A path is names that each end in a slash. */
	__u32 generation;
	__u16 verb;
	__u16 port;
};

struct expiring_gates {
	gates_t gates;
	__u64 expires; /* boot time, in ns */
};

struct approval {
	struct expiring_gates lifts[EXPIRIES_PER_KEY];
};

struct resolved_key {
	__u32 tree;
	struct address address;
};

struct resolved_name {
	__u64 digest;
	__u64 expires; /* boot time, in ns */
};

/* The names that a tree resolved to an address. An approval of one of them opens the address. */
struct resolved_names {
	struct resolved_name names[NAMES_PER_ADDRESS];
};

enum layer_kind {
	LAYER_USER,
	LAYER_PROJECT,
	LAYER_KINDS,
};

/* `generation` is 0 where there is no layer. */
struct layer_binding {
	struct binding gates;
	__u64 generation;
};

/* One neighbourhood's project and layers. The kernel fills in only `project`. */
struct layering {
	__u64 project; /* 0 with no workspace */
	__u64 is_bound;
	struct layer_binding layers[LAYER_KINDS];
};

/* The key of `tag_layers`: a layer's gates for a neighbourhood that the daemon has yet to bind. */
struct tag_layer_key {
	struct scope scope;
	__u64 tag;
};
