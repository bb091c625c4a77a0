// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * connect, for unix sockets. These hooks run once the kernel has found the peer, so no link, mount
 * or race changes which socket is judged. A tree always reaches the sockets that it bound itself.
 */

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
	d->act.flags |= VERB(VERB_CONNECT_UNIX);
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
