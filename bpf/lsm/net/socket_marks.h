/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records a socket's neighbourhood in socket storage, since packet programs have no task to ask. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/pids.h"
#include "../core/maps.h"
#include "../core/origins.h"

/* A socket that two nested neighbourhoods share keeps the inner one's mark, which is stricter. */
static __always_inline struct socket_mark *mark_socket(struct sock *sk, __u32 id)
{
	struct socket_mark *mark = bpf_sk_storage_get(&sockets, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
	struct neighbourhood *neighbourhood;
	struct settings *host;

	if (!mark) {
		count_shortage(SHORTAGE_SOCKETS);
		return NULL;
	}
	mark->pid = current_pid();
	if (mark->neighbourhood == id)
		return mark;
	neighbourhood = find_neighbourhood(id);
	host = first_entry(&settings);
	if (!neighbourhood || !host) {
		count_shortage(SHORTAGE_RECORDS);
		return NULL;
	}
	if (shared_depth(id, mark->neighbourhood) < neighbourhood->depth)
		mark->neighbourhood = id;
	mark->tree = tree_of(id);
	mark->in_host_network =
		BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum) == host->host_network;
	return mark;
}
