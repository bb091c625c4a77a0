/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The maps that most hooks share. Every map is pinned, so that verdicts go on with no daemon,
 * except `decisions` and those named *_scratch. A pinned map's name is part of the ABI.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"

#define MAP(name, map_type, key_type, value_type, entries, flags)                                  \
	struct {                                                                                   \
		__uint(type, map_type);                                                            \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
		__uint(max_entries, entries);                                                      \
		__uint(map_flags, flags);                                                          \
	} name SEC(".maps")

#define HASH(name, key, value, entries)                                                            \
	MAP(name, BPF_MAP_TYPE_HASH, key, value, entries, BPF_F_NO_PREALLOC)
#define LRU(name, key, value, entries) MAP(name, BPF_MAP_TYPE_LRU_HASH, key, value, entries, 0)

/*
 * The neighbourhood of each task, by the address of its task_struct. Task storage would not do: on
 * 6.1 a lookup returns NULL while a per-CPU counter is held, which would read as "untagged", and
 * cgroup programs cannot use it. Preallocated, so that a burst of forks does not depend on an
 * allocator that cannot sleep.
 */
MAP(members, BPF_MAP_TYPE_HASH, __u64, __u32, MAX_MEMBERS, 0);

HASH(neighbourhoods, __u32, struct neighbourhood, MAX_NEIGHBOURHOODS);
HASH(bindings, struct binding_key, struct binding, (MAX_NEIGHBOURHOODS * GENERATION_SLOTS));

struct table {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, PAGE_BYTES);
	__uint(max_entries, 1);
	__uint(map_flags, BPF_F_INNER_MAP);
};

/*
 * Storing a table here is the policy swap. A decision reads it once, and from then on finds its
 * table in `generations`, which keeps the old one until the store's RCU grace period has passed.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, POLICY_SLOTS);
	__array(values, struct table);
} live SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, TABLE_SLOTS);
	__array(values, struct table);
} generations SEC(".maps");

MAP(settings, BPF_MAP_TYPE_ARRAY, __u32, struct settings, 1, 0);

/* The host's mounts, by the device number of their superblock. */
HASH(file_systems, __u32, struct mount_range, MAX_MOUNTS);
HASH(placements, __u32, struct placement, (2 * MAX_MOUNTS));

/*
 * No program reads this. An update of a map of maps waits for an RCU grace period, so the daemon
 * stores here to know that all programs that were running have returned.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, 1);
	__array(values, struct table);
} grace_period SEC(".maps");

/* Memory file systems that a neighbourhood mounted for a sandbox of its own. */
HASH(own_file_systems, __u32, __u32, MAX_MOUNTS);

struct terminal_key {
	__u32 fs;
	__u32 device;
};

struct terminal {
	__u64 unlocked; /* boot time, in ns */
	__u64 tree;	/* of the process that unlocked it, or 0 */
};

/*
 * Who made each pseudo-terminal. One cannot be opened before TIOCSPTLCK unlocks it, which rewrites
 * its entry, so an entry never describes an earlier terminal with the same number.
 */
LRU(terminals, struct terminal_key, struct terminal, 8192);

MAP(sockets, BPF_MAP_TYPE_SK_STORAGE, int, struct socket_mark, 0, BPF_F_NO_PREALLOC);
HASH(leases, struct lease_key, struct lease, (2 * MAX_LEASES));
HASH(host_addresses, struct address, __u32, 1024);
LRU(askers, struct asker_key, struct asker, 8192);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} events SEC(".maps");

MAP(lost_events, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1, 0);

MAP(shortages, BPF_MAP_TYPE_ARRAY, __u32, __u64, MAX_SHORTAGES, 0);

static __always_inline void count_shortage(__u32 kind)
{
	__u64 *count = bpf_map_lookup_elem(&shortages, &kind);

	if (count)
		__sync_fetch_and_add(count, 1);
}

static __always_inline void *first_entry(void *map)
{
	__u32 first = 0;

	return bpf_map_lookup_elem(map, &first);
}

static __always_inline bool has_left_host(void)
{
	struct task_struct *task = current_task();
	struct settings *host = first_entry(&settings);

	return host && host->host_mounts &&
	       BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum) != host->host_mounts;
}

/* Returns 0 for an untagged task. Ids start at 1. */
static __always_inline __u32 neighbourhood_of(struct task_struct *task)
{
	__u64 key = (__u64)task;
	__u32 *id = bpf_map_lookup_elem(&members, &key);

	return id ? *id : 0;
}

static __always_inline __u32 current_neighbourhood(void)
{
	return neighbourhood_of(current_task());
}

static __always_inline struct neighbourhood *find_neighbourhood(__u32 id)
{
	return bpf_map_lookup_elem(&neighbourhoods, &id);
}

/* The length of the common prefix of two neighbourhoods' lineages. */
__noinline int shared_depth(__u32 one_id, __u32 other_id)
{
	struct neighbourhood *one = find_neighbourhood(one_id);
	struct neighbourhood *other = find_neighbourhood(other_id);
	__u32 depth;

	if (!one || !other)
		return 0;
	for (depth = 0; depth < MAX_NESTING; depth++)
		if (!one->lineage[depth] || one->lineage[depth] != other->lineage[depth])
			break;
	return depth;
}
