/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Detects a QUIC Initial packet. Its ClientHello is encrypted, so the server name cannot be
 * checked, and QUIC is denied to an address that only a host name allows.
 */
#pragma once

#include "../../../include/kernel.h"
#include "../../../include/abi.h"
#include "../packets.h"
#include "name_rules.h"

#define QUIC_LONG_HEADER 0x80
#define QUIC_LEAST_INITIAL_BYTES 1200
#define MAX_QUIC_SEGMENTS (0xffff / QUIC_LEAST_INITIAL_BYTES)

static __always_inline bool is_quic_version(__u32 version)
{
	/* 1 and 2, the IETF's drafts, Meta's, and Google's "Q0xx" and "T0xx". */
	return version == 1 || version == 0x6b3343cf || version >> 8 == 0xff0000 ||
	       version >> 4 == 0xfaceb00 || version >> 16 == 0x5130 || version >> 16 == 0x5430;
}

/* Tests each GSO segment. Short datagrams are skipped, since a server drops a short Initial. */
static __always_inline bool opens_quic(struct __sk_buff *skb, const struct packet *packet)
{
	__u32 size = skb->gso_size ?: skb->len - packet->payload;
	__u8 start[5];

	if (packet->protocol != IPPROTO_UDP || size < QUIC_LEAST_INITIAL_BYTES)
		return false;
	for (__u32 segment = 0; segment < MAX_QUIC_SEGMENTS; segment++) {
		if (bpf_skb_load_bytes(skb, packet->payload + segment * size, start, sizeof(start)))
			break;
		if (start[0] & QUIC_LONG_HEADER &&
		    is_quic_version(start[1] << 24 | start[2] << 16 | start[3] << 8 | start[4]))
			return true;
	}
	return false;
}

/* Returns a negative errno, or the channels that go on checking the flow. */
__noinline int check_quic(const struct socket_mark *mark, const struct packet *packet,
			  __u32 channels)
{
	struct name_check name_check;

	if (!mark || !packet)
		return -EPERM;
	prepare_name_check(&name_check, mark, &packet->destination, packet->destination_port);
	name_check.channels = channels;
	name_check.reason = REASON_QUIC;
	return check_server_name(&name_check, NULL);
}
