// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * `connect` rules for unix sockets.
 *
 * Guarantees: these hooks run once the kernel has found the peer, so no link, mount or race changes
 * which socket is judged. A tree always reaches the sockets that it bound itself.
 *
 * Known gaps: a stream that is already connected, and a peer with no address, are not judged.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/pids.h"
#include "../core/approvals.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "../core/report.h"
#include "../core/views.h"
#include "../files/file_rules.h"
#include "gateway.h"
#include "socket_marks.h"

__noinline int judge_abstract_socket(struct decision *d)
{
	__u32 length;

	if (!d)
		return 0;
	length = BOUND(d->act.text_length, 108);
	d->bytes[PATH_BYTES - 1] = '/';
	bpf_probe_read_kernel(&d->bytes[BOUND(PATH_BYTES - 1 - length, PATH_BYTES)],
			      BOUND(length, 108), (void *)d->act.text);
	clear_coverage(d);
	d->live.gave_up = false;
	d->start = PATH_BYTES - 1 - length;
	run_automaton(d, START_ABSTRACT, d->start);
	settle_gates(d);
	if (d->live.gave_up)
		d->coverage.holds = ~0ULL;
	if (begin_approving(d, unapproved(d, VERB_CONNECT_UNIX), VERB_CONNECT_UNIX)) {
		approve_bytes(d, SEED_ABSTRACT);
		d->coverage.approved = finish_approving(d);
	}
	deny(d, unapproved(d, VERB_CONNECT_UNIX), VERB_CONNECT_UNIX, REASON_RULE);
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

/* Tells the broker's key agent who its caller is. */
static __always_inline bool tell_gateway(struct sock *accepted, __u32 id)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);
	struct gateway_caller *caller =
		bpf_sk_storage_get(&gateway_sockets, accepted, 0, BPF_SK_STORAGE_GET_F_CREATE);

	if (!neighbourhood || !caller)
		return false;
	__builtin_memcpy(caller->lineage, neighbourhood->lineage, sizeof(caller->lineage));
	caller->pid = current_pid();
	return true;
}

/*
 * Marks the server's end, from which the daemon learns its caller's neighbourhood. A pid could be
 * reused.
 */
SEC("lsm/unix_stream_connect")
int BPF_PROG(on_unix_connect, struct sock *client, struct sock *listener, struct sock *accepted)
{
	__u32 id = current_neighbourhood();

	if (!id)
		return 0;
	if (!mark_socket(accepted, id))
		return -ENOMEM;
	if (bpf_sk_storage_get(&gateway_sockets, listener, 0, 0) && !tell_gateway(accepted, id))
		return -ENOMEM;
	return check_unix_peer(id, listener);
}

SEC("lsm/unix_may_send")
int BPF_PROG(on_unix_send, struct socket *sender, struct socket *receiver)
{
	__u32 id = current_neighbourhood();
	struct sock *peer = receiver->sk;

	return id && peer ? check_unix_peer(id, peer) : 0;
}
