/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The hash table of a policy's host names, which src/kernel/name-table.ts builds. It has pages of
 * cells, as the policy's own table has.
 *
 * The key is two polynomial hashes of the name's bytes, last to first, modulo a prime. Their
 * multipliers are random and no limited process can read them, so none can choose a name that
 * collides.
 */
#pragma once

#include <linux/types.h>

#define NAME_PRIME 0x7fffffff
#define MAX_NAME_PROBES 32

/*
 * Starts the target's bytes in an event about a server name, so that the daemon can reset the
 * connection. The name follows.
 */
struct refused_socket {
	__u32 descriptor; /* in the event's process */
	__u32 inode;	  /* 0 if it was not found there, or is not to be reset */
};

/* Page 0. The slots start on page 1, and MAX_NAME_PROBES more follow so that no search wraps. */
struct name_header {
	__u32 generation;
	__u32 slots;
	__u32 keys[2];
};

/* A wildcard is the name "*.example.com". */
struct name_slot {
	__u32 digests[2];
	__u32 lease; /* the cell of a lease that never ends; 0 in an empty slot */
	__u32 unused;
};
