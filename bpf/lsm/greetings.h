/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Holds a stream to the names that its policy lists, where only a name has opened its address.
 *
 * The verdict is given on packets, since those are what leaves: the one that would complete an
 * unlisted name is dropped, and so is all that follows. TCP sends each byte for the first time in
 * order, and sends the same bytes again unless they are in the caller's pages, which is refused.
 *
 * A dropped packet is no error to the sender, which would only hang. So a second reader runs ahead,
 * over the caller's memory, and fails the send that the first is bound to refuse. It can be raced
 * or avoided, which gains the caller nothing. The daemon then resets the connection, for those that
 * avoid it and for clients that overlook the error, as Node's TLS does.
 */
#pragma once

#include "greeting_reader.h"
#include "name_rules.h"
#include "packets.h"

#define WINDOW_BYTES 128
#define MAX_READER_STEPS (1 << 23) /* bpf_loop's own limit; a packet has at most 512 KiB */
#define SKBFL_ZEROCOPY_ENABLE 1
#define SKBFL_SHARED_FRAG 2
#define MSG_OOB 1

#define QUIC_LONG_HEADER 0x80
#define QUIC_LEAST_INITIAL_BYTES 1200
#define MAX_QUIC_SEGMENTS (0xffff / QUIC_LEAST_INITIAL_BYTES)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sk_buff___greeting {
	unsigned int end;
	unsigned char *head;
};

struct skb_shared_info___greeting {
	__u8 flags;
};

struct sock_common___greeting {
	__u16 skc_dport;
};

struct tcp_sock___greeting {
	__u32 write_seq;
};

/* `ubuf` shares its place with the array of vectors, whose name differs between kernels. */
struct iov_iter___greeting {
	__u8 iter_type;
	unsigned long iov_offset;
	unsigned long count;
	void *ubuf;
	unsigned long nr_segs;
};

struct msghdr___greeting {
	struct iov_iter___greeting msg_iter;
	unsigned int msg_flags;
};

#pragma clang attribute pop

enum iter_type___greeting {
	ITER_IOVEC___greeting,
	ITER_UBUF___greeting,
};

struct span {
	__u64 from; /* an offset in the packet, or an address in the caller's memory */
	__u64 length;
};

/* A reader, and its place in the stream. */
struct follower {
	struct reader reader;
	struct question question;
	struct span span;
	__u64 vectors; /* kernel address of the spans that are still to come */
	__u32 vectors_left;
	__u32 next; /* TCP's sequence number */
	__s32 error;
	__u8 started;
	__u8 blind; /* it has missed bytes */
	__u8 window_at;
	__u8 window_length;
	__u8 window[WINDOW_BYTES];
};

/* The socket's lock serialises the packets. Senders may race, but only over `ahead`. */
struct greeting {
	struct follower sent;
	struct follower ahead;
	__u32 refused;
};

/* Pinned, so that an upgrade loses no stream's place. */
MAP(greetings, BPF_MAP_TYPE_SK_STORAGE, int, struct greeting, 0, BPF_F_NO_PREALLOC);

struct following {
	struct follower *follower;
	struct __sk_buff *skb;
};

static __always_inline void prepare_question(struct question *question,
					     const struct socket_mark *mark,
					     const struct address *address, __u16 port)
{
	*question = (struct question){0,	 *address, mark->neighbourhood,
				      mark->pid, port,	   mark->watching};
}

static __always_inline bool is_finished(const struct follower *f)
{
	return f->error || f->reader.state == AT_END;
}

/* Past anything but a name, the reader has nothing more to say. */
static __always_inline void take_sign(struct follower *f, __u32 sign)
{
	int answer;

	f->question.reason = sign == SIGN_NAME	    ? REASON_UNLISTED_NAME
			     : sign == SIGN_NO_NAME ? REASON_NO_NAME
						    : REASON_UNREADABLE_NAME;
	answer = check_question(&f->question, sign == SIGN_NAME ? &f->reader : NULL);
	if (answer < 0)
		f->error = answer;
	else
		f->question.channels = answer;
	if (!answer || sign != SIGN_NAME)
		f->reader.state = AT_END;
}

static __always_inline bool skip_ahead(struct follower *f)
{
	__u32 count = skip_greeting(&f->reader, f->span.length);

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
	int sign = read_greeting(&f->reader, f->window[BOUND(f->window_at++, WINDOW_BYTES)]);

	f->span.from++;
	f->span.length--;
	if (sign)
		take_sign(f, sign);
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
	struct sk_buff___greeting *buffer = (void *)address_of(skb);
	struct skb_shared_info___greeting *shared =
		(void *)BPF_CORE_READ(buffer, head) + BPF_CORE_READ(buffer, end);

	return BPF_CORE_READ(shared, flags) & (SKBFL_ZEROCOPY_ENABLE | SKBFL_SHARED_FRAG);
}

/* The server takes an urgent byte out of the stream, and so reads other bytes than we do. */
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
		take_sign(f, SIGN_UNREADABLE);
}

/* Whether a packet of a watched stream may leave. */
static __always_inline bool check_sent(struct __sk_buff *skb, struct bpf_sock *sk,
				       struct socket_mark *mark, const struct packet *packet)
{
	__u32 length = skb->len - packet->payload;
	__u32 first = packet->sequence + (packet->tcp_flags & TCP_SYN ? 1 : 0);
	bool only_audits = !(mark->watching & 1 << CHANNEL_ENFORCED);
	struct greeting *greeting;
	struct follower *f;
	__u32 seen;

	if (!length)
		return true;
	greeting = bpf_sk_storage_get(&greetings, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
	if (!greeting) {
		count_shortage(SHORTAGE_SOCKETS);
		return only_audits;
	}
	f = &greeting->sent;
	if (!f->started)
		f->next = first;
	f->started = true;
	seen = f->next - first;
	if ((__s32)seen < 0)
		return only_audits;
	if (seen >= length)
		return true;
	if (greeting->refused)
		return false;

	prepare_question(&f->question, mark, &mark->asked, bpf_ntohs(sk->dst_port));
	f->question.stream = address_of(sk);
	f->span = (struct span){packet->payload + seen, length - seen};
	read_packet(skb, f, packet->tcp_flags & TCP_URG);
	if (f->error) {
		greeting->refused = true;
		return false;
	}
	f->next = first + length;
	mark->watching = is_finished(f) ? 0 : f->question.channels;
	if (!mark->watching)
		bpf_sk_storage_delete(&greetings, sk);
	return true;
}

/* A send may take fewer bytes than it was given, or none, after the reader has been over them. */
static __always_inline bool catch_up(struct greeting *greeting, __u32 position)
{
	struct follower *f = &greeting->ahead;

	if (f->started && !f->blind && f->next == position)
		return true;
	if (greeting->sent.started ? greeting->sent.next != position : f->blind)
		return false;
	bpf_probe_read_kernel(&f->reader, sizeof(f->reader), &greeting->sent.reader);
	f->started = true;
	f->blind = false;
	return true;
}

static __always_inline bool begin_send(struct follower *f, struct msghdr___greeting *message)
{
	__u32 type = BPF_CORE_READ(message, msg_iter.iter_type);
	__u64 start = (__u64)BPF_CORE_READ(message, msg_iter.ubuf);

	f->window_at = f->window_length;
	f->error = 0;
	f->vectors = start;
	f->vectors_left = 0;
	f->span = (struct span){};
	if (type == bpf_core_enum_value(enum iter_type___greeting, ITER_UBUF___greeting))
		f->span = (struct span){start, BPF_CORE_READ(message, msg_iter.count)};
	else if (type == bpf_core_enum_value(enum iter_type___greeting, ITER_IOVEC___greeting))
		f->vectors_left = BPF_CORE_READ(message, msg_iter.nr_segs);
	else
		return false;
	return !BPF_CORE_READ(message, msg_iter.iov_offset);
}

/* Fails a send on a watched stream if its packets would be dropped. */
static __always_inline int check_send(struct sock *sk, const struct socket_mark *mark,
				      struct msghdr *header)
{
	struct msghdr___greeting *message = (void *)address_of(header);
	struct sock_common___greeting *common = (void *)address_of(sk);
	__u32 position = BPF_CORE_READ((struct tcp_sock___greeting *)common, write_seq);
	struct following following = {};
	struct greeting *greeting;
	struct follower *f;

	greeting = bpf_sk_storage_get(&greetings, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
	if (!greeting) {
		count_shortage(SHORTAGE_SOCKETS);
		return undecided();
	}
	if (greeting->refused)
		return -EPERM;
	f = following.follower = &greeting->ahead;
	if (!catch_up(greeting, position) || !begin_send(f, message)) {
		f->blind = true;
		return 0;
	}
	f->next = position + BPF_CORE_READ(message, msg_iter.count);
	if (is_finished(f))
		return 0;

	prepare_question(&f->question, mark, &mark->asked,
			 bpf_ntohs(BPF_CORE_READ(common, skc_dport)));
	f->question.stream = (__u64)common;
	f->question.pid = current_pid();
	f->question.foreseen = true;
	if (BPF_CORE_READ(message, msg_flags) & MSG_OOB)
		take_sign(f, SIGN_UNREADABLE);
	else
		bpf_loop(MAX_READER_STEPS, follow_send, &following, 0);
	f->blind = !is_finished(f) && (f->span.length || f->vectors_left);
	if (!f->error)
		return 0;
	greeting->refused = true;
	return -EPERM;
}

static __always_inline bool is_quic_version(__u32 version)
{
	/* 1 and 2, the IETF's drafts, Meta's, and Google's "Q0xx" and "T0xx". */
	return version == 1 || version == 0x6b3343cf || version >> 8 == 0xff0000 ||
	       version >> 4 == 0xfaceb00 || version >> 16 == 0x5130 || version >> 16 == 0x5430;
}

/* QUIC encrypts its hello. A server drops a first packet that is any shorter than this. */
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

/* Returns an error, or the channels that go on watching the flow. */
__noinline int check_quic(const struct socket_mark *mark, const struct packet *packet,
			  __u32 channels)
{
	struct question question;

	if (!mark || !packet)
		return -EPERM;
	prepare_question(&question, mark, &packet->destination, packet->destination_port);
	question.channels = channels;
	question.reason = REASON_QUIC;
	return check_question(&question, NULL);
}
