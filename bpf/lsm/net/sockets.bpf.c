// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Marks sockets with their neighbourhood, and enforces `listen` rules.
 *
 * Guarantees: an IP socket is marked before a neighbourhood connects, binds or sends a datagram on
 * it, even if it was inherited. Under a network rule, the socket types and options that would hide
 * the destination from network.bpf.c are denied.
 *
 * Known gaps: AF_NETLINK and AF_ALG are always allowed. A UDP socket that takes an ephemeral port
 * can receive without being judged as listening.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/report.h"
#include "../core/views.h"
#include "address_rules.h"
#include "server_name/streams.h"
#include "socket_marks.h"

#define AF_NETLINK 16
#define AF_ALG 38
#define IPPROTO_MPTCP 262
#define SOL_IP 0
#define SOL_IPV6 41
#define SOL_RAW 255
#define IP_HDRINCL 3
#define IP_OPTIONS 4
#define IPV6_2292PKTOPTIONS 6
#define IPV6_HDRINCL 36
#define IPV6_RTHDR 57
#define SOCK_BINDADDR_LOCK 4

struct sockaddr_ip {
	__u16 family;
	__u16 port;
	__u32 ipv4; /* or IPv6's flow label */
	struct address ipv6;
};

static __always_inline bool is_inet(struct sock *sk)
{
	return sk->__sk_common.skc_family == AF_INET || sk->__sk_common.skc_family == AF_INET6;
}

static __always_inline int mark_inet_socket(struct sock *sk)
{
	__u32 id = sk && is_inet(sk) ? current_neighbourhood() : 0;

	return !id || mark_socket(sk, id) ? 0 : undecided();
}

SEC("lsm/socket_post_create")
int BPF_PROG(mark_new_socket, struct socket *socket, int family, int type, int protocol, int kernel)
{
	return kernel ? 0 : mark_inet_socket(socket->sk);
}

static __always_inline int refuse_if_network_limited(__u32 reason, __u32 number, bool quiet)
{
	__u32 id = current_neighbourhood();
	struct decision *d;

	if (!id)
		return 0;
	d = begin(id);
	if (!d)
		return undecided();
	d->act.number = number;
	deny_in_all_views(d, VERB_CONNECT, reason, 0);
	deny_in_all_views(d, VERB_LISTEN, reason, 0);
	if (quiet)
		keep_quiet(d);
	return conclude(d);
}

static __always_inline bool is_judged_kind(int family, int type, int protocol)
{
	bool icmp = protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;

	if (family != AF_INET && family != AF_INET6)
		return family == AF_UNIX || family == AF_NETLINK || family == AF_ALG;
	if (type == SOCK_STREAM)
		return !protocol || protocol == IPPROTO_TCP;
	if (type == SOCK_DGRAM)
		return !protocol || protocol == IPPROTO_UDP || icmp;
	return type == SOCK_RAW && icmp;
}

/* Programs try Multipath TCP first and fall back by themselves, so that denial is not logged. */
static __always_inline int check_kind(int family, int type, int protocol)
{
	if (is_judged_kind(family, type, protocol))
		return 0;
	return refuse_if_network_limited(REASON_SOCKET_KIND,
					 family << 24 | (type & 0xff) << 16 | (protocol & 0xffff),
					 protocol == IPPROTO_MPTCP);
}

SEC("lsm/socket_create")
int BPF_PROG(on_socket, int family, int type, int protocol, int kernel)
{
	return kernel ? 0 : check_kind(family, type, protocol);
}

/*
 * Drops the mark of a socket that outlived its neighbourhood, once an untagged task uses it. Until
 * then none of its datagrams leave, not even corked ones.
 */
static __always_inline void unmark_if_left_over(struct sock *sk)
{
	struct socket_mark *mark = bpf_sk_storage_get(&sockets, sk, 0, 0);
	struct neighbourhood *neighbourhood;

	if (!mark || !is_inet(sk))
		return;
	neighbourhood = find_neighbourhood(mark->neighbourhood);
	if (!neighbourhood || !neighbourhood->members)
		bpf_sk_storage_delete(&sockets, sk);
}

/*
 * Checks and marks a socket at use, since one that was inherited or received passed neither
 * creation hook in this neighbourhood. Kernel sockets are skipped.
 */
static __always_inline int adopt_socket(struct sock *sk)
{
	int error;

	if (!sk)
		return 0;
	if (!current_neighbourhood()) {
		unmark_if_left_over(sk);
		return 0;
	}
	if (BPF_CORE_READ_BITFIELD_PROBED(sk, sk_kern_sock))
		return 0;
	error = check_kind(sk->__sk_common.skc_family, sk->sk_type, sk->sk_protocol);
	return error ?: mark_inet_socket(sk);
}

SEC("lsm/socket_connect")
int BPF_PROG(on_socket_connect, struct socket *socket)
{
	return adopt_socket(socket->sk);
}

/*
 * A send on a connected stream matters only for its server name. One with an address may connect,
 * by TCP Fast Open.
 */
SEC("lsm/socket_sendmsg")
int BPF_PROG(on_socket_send, struct socket *socket, struct msghdr *message)
{
	struct sock *sk = socket->sk;
	struct socket_mark *mark;

	if (!sk || sk->__sk_common.skc_family == AF_UNIX)
		return 0;
	if (sk->sk_type != SOCK_STREAM || message->msg_name)
		return adopt_socket(sk);
	mark = bpf_sk_storage_get(&sockets, sk, 0, 0);
	if (!mark || !(mark->watching & 1 << CHANNEL_ENFORCED))
		return 0;
	return check_send(sk, mark, message);
}

/* SCTP also connects through a socket option. */
SEC("lsm/sctp_bind_connect")
int BPF_PROG(on_sctp_connect, struct sock *sk)
{
	return adopt_socket(sk);
}

/* A source route, or a header of the caller's own, would defeat the address that is judged. */
SEC("lsm/socket_setsockopt")
int BPF_PROG(on_socket_option, struct socket *socket, int level, int option)
{
	struct sock *sk = socket->sk;
	bool reroutes = (level == SOL_IP && (option == IP_HDRINCL || option == IP_OPTIONS)) ||
			(level == SOL_RAW && option == IPV6_HDRINCL) ||
			(level == SOL_IPV6 && (option == IPV6_HDRINCL || option == IPV6_RTHDR ||
					       option == IPV6_2292PKTOPTIONS));

	if (!reroutes || !sk || !is_inet(sk))
		return 0;
	return refuse_if_network_limited(REASON_SOCKET_OPTION, level << 16 | option, false);
}

static __always_inline int check_listening(__u32 id, const struct address *address, __u32 port)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	d->act.flags |= VERB(VERB_LISTEN);
	target_endpoint(d, address, port);
	FOR_EACH_VIEW (d, index)
		judge_listening(d);
	return conclude(d);
}

/* UDP has no listen(2), so choosing a port stands for it. Clients bind to port 0. */
SEC("lsm/socket_bind")
int BPF_PROG(on_bind, struct socket *socket, void *name)
{
	__u32 id = current_neighbourhood();
	struct sock *sk = socket->sk;
	struct sockaddr_ip wanted = {};
	struct socket_mark *mark;

	if (!id || !sk || (!is_inet(sk) && sk->__sk_common.skc_family != AF_UNIX))
		return 0;
	mark = mark_socket(sk, id);
	if (!mark)
		return undecided();
	/* `name` is a whole sockaddr_storage in the kernel, whatever length the caller gave. */
	if (bpf_probe_read_kernel(&wanted, sizeof(wanted), name))
		return unreadable();
	if (!is_inet(sk) || !wanted.port)
		return 0;
	if (sk->__sk_common.skc_family == AF_INET)
		wanted.ipv6 = from_ipv4(wanted.ipv4);
	return check_listening(id, &wanted.ipv6, bpf_ntohs(wanted.port));
}

SEC("lsm/socket_listen")
int BPF_PROG(on_listen, struct socket *socket)
{
	__u32 id = current_neighbourhood();
	struct sock *sk = socket->sk;
	struct address bound = {};
	bool chosen;

	if (!id || !sk || !is_inet(sk))
		return 0;
	if (!mark_socket(sk, id))
		return undecided();
	/*
	 * Without SOCK_BINDADDR_LOCK the address came from connect(2), and another thread can reset
	 * it by disconnecting. So it is judged as the wildcard address.
	 */
	chosen = BPF_CORE_READ_BITFIELD_PROBED(sk, sk_userlocks) & SOCK_BINDADDR_LOCK;
	if (sk->__sk_common.skc_family == AF_INET)
		bound = from_ipv4(chosen ? sk->__sk_common.skc_rcv_saddr : 0);
	else if (chosen)
		bpf_core_read(&bound, sizeof(bound), &sk->__sk_common.skc_v6_rcv_saddr);
	return check_listening(id, &bound, sk->__sk_common.skc_num);
}
