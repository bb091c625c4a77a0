/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Identifies the sockets of the broker's gateway. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/maps.h"

MAP(gateway_sockets, BPF_MAP_TYPE_SK_STORAGE, int, struct gateway_caller, 0,
    BPF_F_NO_PREALLOC | BPF_F_CLONE);

/* Goes by the socket and not the port, so that no other listener on that port is let through. */
static __always_inline bool is_gateway(struct bpf_sock *listener)
{
	return bpf_sk_storage_get(&gateway_sockets, listener, 0, 0);
}
