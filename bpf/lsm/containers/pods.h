/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tags a container's programs by the label of their Kubernetes pod, which the daemon has stored. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/match_abi.h"
#include "../core/maps.h"

#define POD_LEVELS 4 /* how far beneath its pod's cgroup a task's is looked for */

/* For each pod's cgroup, by id: the digest of the tag that its label names, or 0. */
HASH(pod_tags, __u64, __u64, MAX_PODS);

/* The pod's cgroup for each neighbourhood that the kernel created in one. */
LRU(neighbourhood_pods, __u32, __u64, MAX_NEIGHBOURHOODS);

/*
 * The id of the current task's pod's cgroup, or 0. A runtime is put in that cgroup while it is
 * still in the host's mount namespace, and is no part of the pod.
 */
__noinline __u64 current_pod(void)
{
	struct task_struct *task = current_task();
	struct kernfs_node *node;

	if (!has_left_host())
		return 0;
	node = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn);
	for (int level = 0; level < POD_LEVELS; level++) {
		__u64 id;

		node = parent_node(node);
		id = BPF_CORE_READ(node, id);
		if (bpf_map_lookup_elem(&pod_tags, &id))
			return id;
	}
	return 0;
}

static __always_inline __u64 tag_of_current_pod(void)
{
	__u64 pod = current_pod(), *tag = pod ? bpf_map_lookup_elem(&pod_tags, &pod) : NULL;

	return tag ? *tag : 0;
}

/* A short program may be gone before the daemon could read its cgroup. */
__noinline int note_pod_of(__u32 id)
{
	__u64 pod = current_pod();

	if (pod)
		bpf_map_update_elem(&neighbourhood_pods, &id, &pod, BPF_ANY);
	return 0;
}
