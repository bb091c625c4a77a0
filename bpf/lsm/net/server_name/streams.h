/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Checks the server names in a TCP stream whose address only a host name allows. Such a stream is
 * called watched.
 *
 * The verdict is given at egress, on the bytes that really leave: the packet that would complete an
 * unlisted name is dropped, and so are all later ones. TCP first sends each byte in order, and
 * retransmits the same bytes unless they are in the caller's pages, which is denied.
 *
 * A dropped packet is no error to the sender, which would only hang. So a second reader runs in
 * socket_sendmsg, over the caller's memory, and fails a send that egress would drop. Racing or
 * bypassing that reader gains nothing. The daemon then resets the connection, for senders that
 * bypass it and for clients that overlook the error, as Node's TLS does.
 */
#pragma once

#include "../../../include/kernel.h"
#include "../../../include/abi.h"
#include "../../../include/pids.h"
#include "../../core/decision.h"
#include "../../core/maps.h"
#include "../../core/views.h"
#include "../packets.h"
#include "name_rules.h"
#include "reader.h"
#include "reader_state.h"

#define WINDOW_BYTES 128
#define MAX_READER_STEPS (1 << 23) /* bpf_loop's own limit; a packet has at most 512 KiB */
#define SKBFL_ZEROCOPY_ENABLE 1
#define SKBFL_SHARED_FRAG 2
#define MSG_OOB 1

struct span {
	__u64 from; /* an offset in the packet, or an address in the caller's memory */
	__u64 length;
};

/* A reader, and its place in the stream. */
struct follower {
	struct reader reader;
	struct name_check name_check;
	struct span span;
	__u64 vectors; /* kernel address of the iovecs that are still to come */
	__u32 vectors_left;
	__u32 next; /* TCP's sequence number */
	__s32 error;
	__u8 started;
	__u8 blind; /* it has missed bytes */
	__u8 window_at;
	__u8 window_length;
	__u8 window[WINDOW_BYTES];
};

/*
 * `sent` reads packets, under the socket's lock. `ahead` reads in sendmsg, where threads may race.
 */
struct watched_stream {
	struct follower sent;
	struct follower ahead;
	__u32 refused;
};

/* Pinned, under its released name, so that an upgrade loses no stream's place. */
MAP(greetings, BPF_MAP_TYPE_SK_STORAGE, int, struct watched_stream, 0, BPF_F_NO_PREALLOC);

struct following {
	struct follower *follower;
	struct __sk_buff *skb;
};

static __always_inline bool is_finished(const struct follower *f)
{
	return f->error || f->reader.state == AT_END;
}

/* Judges what the reader found. After any result but a name, the reader is finished. */
static __always_inline void take_result(struct follower *f, __u32 result)
{
	int answer;

	f->name_check.reason = result == READ_NAME	? REASON_UNLISTED_NAME
			       : result == READ_NO_NAME ? REASON_NO_NAME
							: REASON_UNREADABLE_NAME;
	answer = check_server_name(&f->name_check, result == READ_NAME ? &f->reader : NULL);
	if (answer < 0)
		f->error = answer;
	else
		f->name_check.channels = answer;
	if (!answer || result != READ_NAME)
		f->reader.state = AT_END;
}

static __always_inline bool skip_ahead(struct follower *f)
{
	__u32 count = skip_stream_bytes(&f->reader, f->span.length);

	f->span.from += count;
	f->span.length -= count;
	if (count)
		f->window_at = f->window_length;
	return count;
}

static __always_inline __u64 open_window(struct follower *f)
{
	__u64 length = BOUND(f->span.length - 1, WINDOW_BYTES) + 1;

	f->window_at = 0;
	f->window_length = length;
	return length;
}

static __always_inline long read_from_window(struct follower *f)
{
	int result = read_stream_byte(&f->reader, f->window[BOUND(f->window_at++, WINDOW_BYTES)]);

	f->span.from++;
	f->span.length--;
	if (result)
		take_result(f, result);
	return is_finished(f) ? 1 : 0;
}

static long follow_packet(__u32 step, struct following *following)
{
	struct follower *f = following->follower;

	if (!f->span.length)
		return 1;
	if (skip_ahead(f))
		return 0;
	if (f->window_at == f->window_length &&
	    bpf_skb_load_bytes(following->skb, f->span.from, f->window, open_window(f)))
		return 1;
	return read_from_window(f);
}

static long follow_send(__u32 step, struct following *following)
{
	struct follower *f = following->follower;

	if (!f->span.length) {
		if (!f->vectors_left)
			return 1;
		bpf_probe_read_kernel(&f->span, sizeof(f->span), (void *)f->vectors);
		f->vectors += sizeof(f->span);
		f->vectors_left--;
		return 0;
	}
	if (skip_ahead(f))
		return 0;
	if (f->window_at == f->window_length &&
	    bpf_probe_read_user(f->window, open_window(f), (void *)f->span.from))
		return 1;
	return read_from_window(f);
}

/* sendfile, splice and MSG_ZEROCOPY leave the bytes where the caller can still change them. */
static __always_inline bool is_in_shared_pages(struct __sk_buff *skb)
{
	struct sk_buff *buffer = (void *)address_of(skb);
	struct skb_shared_info *shared =
		(void *)BPF_CORE_READ(buffer, head) + BPF_CORE_READ(buffer, end);

	return BPF_CORE_READ(shared, flags) & (SKBFL_ZEROCOPY_ENABLE | SKBFL_SHARED_FRAG);
}

/*
 * Feeds a packet's payload to the reader. Urgent data counts as unreadable: the server takes that
 * byte out of the stream, and so would parse other bytes than we do.
 */
static __always_inline void read_packet(struct __sk_buff *skb, struct follower *f, bool urgent)
{
	struct following following = {f, skb};

	f->window_at = f->window_length;
	if (!urgent)
		skip_ahead(f);
	if (!f->span.length)
		return;
	if (!urgent && !is_in_shared_pages(skb))
		bpf_loop(MAX_READER_STEPS, follow_packet, &following, 0);
	if (f->span.length && !is_finished(f))
		take_result(f, READ_UNREADABLE);
}

/* Whether a packet of a watched stream may leave. */
static __always_inline bool check_sent(struct __sk_buff *skb, struct bpf_sock *sk,
				       struct socket_mark *mark, const struct packet *packet)
{
	__u32 length = skb->len - packet->payload;
	__u32 first = packet->sequence + (packet->tcp_flags & TCP_SYN ? 1 : 0);
	bool only_audits = !(mark->watching & 1 << CHANNEL_ENFORCED);
	struct watched_stream *stream;
	struct follower *f;
	__u32 seen;

	if (!length)
		return true;
	stream = bpf_sk_storage_get(&greetings, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
	if (!stream) {
		count_shortage(SHORTAGE_SOCKETS);
		return only_audits;
	}
	f = &stream->sent;
	if (!f->started)
		f->next = first;
	f->started = true;
	seen = f->next - first;
	if ((__s32)seen < 0)
		return only_audits;
	if (seen >= length)
		return true;
	if (stream->refused)
		return false;

	prepare_name_check(&f->name_check, mark, &mark->asked, bpf_ntohs(sk->dst_port));
	f->name_check.stream = address_of(sk);
	f->span = (struct span){packet->payload + seen, length - seen};
	read_packet(skb, f, packet->tcp_flags & TCP_URG);
	if (f->error) {
		stream->refused = true;
		return false;
	}
	f->next = first + length;
	mark->watching = is_finished(f) ? 0 : f->name_check.channels;
	if (!mark->watching)
		bpf_sk_storage_delete(&greetings, sk);
	return true;
}

/*
 * Puts the sendmsg reader at sequence number `position`, if need be by copying the egress reader: a
 * send can be cut short or fail after its bytes were read. False if neither reader is there.
 */
static __always_inline bool catch_up(struct watched_stream *stream, __u32 position)
{
	struct follower *f = &stream->ahead;

	if (f->started && !f->blind && f->next == position)
		return true;
	if (stream->sent.started ? stream->sent.next != position : f->blind)
		return false;
	bpf_probe_read_kernel(&f->reader, sizeof(f->reader), &stream->sent.reader);
	f->started = true;
	f->blind = false;
	return true;
}

static __always_inline bool begin_send(struct follower *f, struct msghdr *message)
{
	__u32 type = BPF_CORE_READ(message, msg_iter.iter_type);
	__u64 start = (__u64)BPF_CORE_READ(message, msg_iter.ubuf);

	f->window_at = f->window_length;
	f->error = 0;
	f->vectors = start;
	f->vectors_left = 0;
	f->span = (struct span){};
	if (type == bpf_core_enum_value(enum iter_type, ITER_UBUF))
		f->span = (struct span){start, BPF_CORE_READ(message, msg_iter.count)};
	else if (type == bpf_core_enum_value(enum iter_type, ITER_IOVEC))
		f->vectors_left = BPF_CORE_READ(message, msg_iter.nr_segs);
	else
		return false;
	return !BPF_CORE_READ(message, msg_iter.iov_offset);
}

/* Fails a send on a watched stream if its packets would be dropped. */
static __always_inline int check_send(struct sock *sk, const struct socket_mark *mark,
				      struct msghdr *header)
{
	struct msghdr *message = (void *)address_of(header);
	struct sock_common *common = (void *)address_of(sk);
	__u32 position = BPF_CORE_READ((struct tcp_sock *)common, write_seq);
	struct following following = {};
	struct watched_stream *stream;
	struct follower *f;

	stream = bpf_sk_storage_get(&greetings, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
	if (!stream) {
		count_shortage(SHORTAGE_SOCKETS);
		return undecided();
	}
	if (stream->refused)
		return -EPERM;
	f = following.follower = &stream->ahead;
	if (!catch_up(stream, position) || !begin_send(f, message)) {
		f->blind = true;
		return 0;
	}
	f->next = position + BPF_CORE_READ(message, msg_iter.count);
	if (is_finished(f))
		return 0;

	prepare_name_check(&f->name_check, mark, &mark->asked,
			   bpf_ntohs(BPF_CORE_READ(common, skc_dport)));
	f->name_check.stream = (__u64)common;
	f->name_check.pid = current_pid();
	f->name_check.foreseen = true;
	if (BPF_CORE_READ(message, msg_flags) & MSG_OOB)
		take_result(f, READ_UNREADABLE);
	else
		bpf_loop(MAX_READER_STEPS, follow_send, &following, 0);
	f->blind = !is_finished(f) && (f->span.length || f->vectors_left);
	if (!f->error)
		return 0;
	stream->refused = true;
	return -EPERM;
}
