// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Marks each socket that a neighbourhood uses, for the packet programs, which have no task to ask.
 * Judges listening and unix sockets. Refuses the kinds of socket whose destination the programs in
 * network.bpf.c cannot see.
 */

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

/* A socket that two nested neighbourhoods share keeps the inner one's mark, which is stricter. */
static __always_inline struct socket_mark *mark_socket(struct sock *sk, __u32 id)
{
	struct socket_mark *mark = bpf_sk_storage_get(&sockets, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
	struct neighbourhood *neighbourhood;
	struct settings *host;

	if (!mark)
		return NULL;
	mark->pid = current_pid();
	if (mark->neighbourhood == id)
		return mark;
	neighbourhood = find_neighbourhood(id);
	host = first_entry(&settings);
	if (!neighbourhood || !host)
		return NULL;
	if (shared_depth(id, mark->neighbourhood) < neighbourhood->depth)
		mark->neighbourhood = id;
	mark->tree = neighbourhood->lineage[0];
	mark->in_host_network =
		BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum) == host->host_network;
	return mark;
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

/* These two catch a socket that was inherited or sent. */
SEC("lsm/socket_connect")
int BPF_PROG(mark_connecting_socket, struct socket *socket)
{
	return mark_inet_socket(socket->sk);
}

SEC("lsm/socket_sendmsg")
int BPF_PROG(mark_sending_socket, struct socket *socket)
{
	struct sock *sk = socket->sk;

	return sk && sk->sk_type != SOCK_STREAM ? mark_inet_socket(sk) : 0;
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
	object_to_all(d, VERB_CONNECT, reason, 0);
	object_to_all(d, VERB_LISTEN, reason, 0);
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

/* Programs try Multipath TCP first and fall back by themselves, so that refusal is not news. */
SEC("lsm/socket_create")
int BPF_PROG(on_socket, int family, int type, int protocol, int kernel)
{
	if (kernel || is_judged_kind(family, type, protocol))
		return 0;
	return refuse_if_network_limited(REASON_SOCKET_KIND,
					 family << 24 | (type & 0xff) << 16 | (protocol & 0xffff),
					 protocol == IPPROTO_MPTCP);
}

/* A source route, or a header of the caller's own, sends a packet past the address that was judged.
 */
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
	bpf_probe_read_kernel(&wanted, sizeof(wanted), name);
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
	struct address bound;

	if (!id || !sk || !is_inet(sk))
		return 0;
	if (!mark_socket(sk, id))
		return undecided();
	if (sk->__sk_common.skc_family == AF_INET)
		bound = from_ipv4(sk->__sk_common.skc_rcv_saddr);
	else
		bpf_core_read(&bound, sizeof(bound), &sk->__sk_common.skc_v6_rcv_saddr);
	return check_listening(id, &bound, sk->__sk_common.skc_num);
}

__noinline int judge_abstract_socket(struct decision *d)
{
	__u32 length;

	if (!d)
		return 0;
	length = BOUND(d->act.text_length, 108);
	d->bytes[PATH_BYTES - 1] = '/';
	bpf_probe_read_kernel(&d->bytes[BOUND(PATH_BYTES - 1 - length, PATH_BYTES)],
			      BOUND(length, 108), (void *)d->act.text);
	clear_finding(d);
	run_automaton(d, START_ABSTRACT, PATH_BYTES - 1 - length);
	settle_gates(d);
	object(d, d->finding.holds & verb_gates(d, VERB_CONNECT_UNIX), VERB_CONNECT_UNIX,
	       REASON_RULE);
	return 0;
}

/* The name is the one that the peer was bound to, however the caller spelled it. */
static __always_inline int check_unix_peer(__u32 id, struct sock *peer)
{
	struct unix_sock *bound = (struct unix_sock *)peer;
	struct unix_address *name = BPF_CORE_READ(bound, addr);
	struct dentry *dentry = BPF_CORE_READ(bound, path.dentry);
	struct socket_mark *mark;
	struct decision *d;

	if (!name)
		return 0;
	mark = bpf_sk_storage_get(&sockets, peer, 0, 0);
	if (mark && mark->tree == tree_of(id))
		return 0;
	if (dentry)
		return check_path(id, dentry, VERB(VERB_CONNECT_UNIX));

	d = begin(id);
	if (!d)
		return undecided();
	/* Skip the address family and the leading NUL. */
	d->act.target_kind = TARGET_ABSTRACT;
	d->act.text = (__u64)name + bpf_core_field_offset(struct unix_address, name) + 3;
	d->act.text_length = BPF_CORE_READ(name, len) - 3;
	FOR_EACH_VIEW (d, index)
		judge_abstract_socket(d);
	return conclude(d);
}

/* The mark on the server's end is how the daemon knows who is calling, with no pid to reuse. */
SEC("lsm/unix_stream_connect")
int BPF_PROG(on_unix_connect, struct sock *client, struct sock *listener, struct sock *accepted)
{
	__u32 id = current_neighbourhood();

	if (!id)
		return 0;
	return mark_socket(accepted, id) ? check_unix_peer(id, listener) : -ENOMEM;
}

SEC("lsm/unix_may_send")
int BPF_PROG(on_unix_send, struct socket *sender, struct socket *receiver)
{
	__u32 id = current_neighbourhood();
	struct sock *peer = receiver->sk;

	return id && peer ? check_unix_peer(id, peer) : 0;
}
