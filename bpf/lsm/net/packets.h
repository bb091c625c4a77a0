/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parses the IP, TCP and UDP headers of a packet. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "address_rules.h"

#define IPPROTO_HOPOPTS 0
#define IPPROTO_ROUTING 43
#define IPPROTO_DSTOPTS 60
#define TCP_SYN 0x02
#define TCP_URG 0x20

/* What a cgroup program returns. */
#define DROP 0
#define PASS 1
#define DROP_AS_CONGESTED 2 /* which is no error to the sender */

/* Ports are 0 unless TCP or UDP follows the IP header directly. */
struct packet {
	struct address source;
	struct address destination;
	__u16 source_port;
	__u16 destination_port;
	__u16 protocol;
	__u16 payload;
	__u32 sequence;
	__u8 tcp_flags;
	__u8 has_options; /* these can hold a source route, or hide the ports */
};

/* The TCP header, after the ports. */
struct tcp_rest {
	__u32 sequence;
	__u32 acknowledgement;
	__u8 header_words;
	__u8 flags;
	__u16 window;
};

static __always_inline bool parse_packet(struct __sk_buff *skb, struct packet *packet)
{
	struct tcp_rest tcp;
	__u8 start[10];
	__u16 ports[2];

	*packet = (struct packet){};
	if (bpf_skb_load_bytes(skb, 0, start, sizeof(start)))
		return false;
	if (start[0] >> 4 == 4) {
		packet->source = packet->destination = from_ipv4(0);
		packet->protocol = start[9];
		packet->payload = (start[0] & 0xf) * 4;
		packet->has_options = packet->payload > 20;
		if (bpf_skb_load_bytes(skb, 12, &packet->source.words[3], 4) ||
		    bpf_skb_load_bytes(skb, 16, &packet->destination.words[3], 4))
			return false;
	} else {
		packet->protocol = start[6];
		packet->payload = 40;
		packet->has_options = start[6] == IPPROTO_HOPOPTS || start[6] == IPPROTO_ROUTING ||
				      start[6] == IPPROTO_DSTOPTS;
		if (bpf_skb_load_bytes(skb, 8, &packet->source, 2 * sizeof(struct address)))
			return false;
	}
	if (packet->protocol != IPPROTO_UDP && packet->protocol != IPPROTO_TCP)
		return true;

	if (bpf_skb_load_bytes(skb, packet->payload, ports, sizeof(ports)))
		return false;
	packet->source_port = bpf_ntohs(ports[0]);
	packet->destination_port = bpf_ntohs(ports[1]);
	if (packet->protocol == IPPROTO_UDP) {
		packet->payload += 8;
		return true;
	}
	if (bpf_skb_load_bytes(skb, packet->payload + sizeof(ports), &tcp, sizeof(tcp)))
		return false;
	packet->sequence = bpf_ntohl(tcp.sequence);
	packet->tcp_flags = tcp.flags;
	packet->payload += (tcp.header_words >> 4) * 4;
	return true;
}
