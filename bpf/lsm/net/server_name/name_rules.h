/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The decision about a server name: a TLS SNI or an HTTP Host. Many sites can share an address, so
 * where only a host name allows it, the connection is judged by the server name that it sends,
 * whichever name was resolved.
 */
#pragma once

#include "../../../include/kernel.h"
#include "../../../include/abi.h"
#include "../../../include/names_abi.h"
#include "../../../include/pids.h"
#include "../../core/approvals.h"
#include "../../core/automaton.h"
#include "../../core/decision.h"
#include "../../core/digests.h"
#include "../../core/maps.h"
#include "../../core/report.h"
#include "../../core/slots.h"
#include "../../core/views.h"
#include "../address_rules.h"
#include "reader_state.h"

#define CELLS_OF(type) (sizeof(type) / sizeof(struct cell))
#define NAME_AT sizeof(struct refused_socket)
#define DESCRIPTORS_SEARCHED 65536

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, TABLE_SLOTS);
	__array(values, struct table);
} name_tables SEC(".maps");

/* The connection whose server name is to be checked. */
struct name_check {
	__u64 stream; /* the struct sock's address, or 0 for a datagram */
	struct address address;
	__u32 neighbourhood;
	__u32 pid;
	__u16 port;
	__u8 channels;
	__u8 reason;   /* the `enum reason` to report in a denial */
	__u8 foreseen; /* checked in sendmsg, before any packet: log only an enforced denial */
};

static __always_inline void prepare_name_check(struct name_check *name_check,
					       const struct socket_mark *mark,
					       const struct address *address, __u16 port)
{
	*name_check = (struct name_check){0,	     *address, mark->neighbourhood,
					  mark->pid, port,     mark->watching};
}

static __always_inline void *find_name_table(__u32 generation)
{
	__u32 slot = slot_of(generation);

	return bpf_map_lookup_elem(&name_tables, &slot);
}

/* NULL under a generation from a release that listed no names. */
static __always_inline struct name_header *find_name_header(__u32 generation)
{
	void *table = find_name_table(generation);
	struct name_header *header = table ? first_entry(table) : NULL;

	return header && header->generation == generation ? header : NULL;
}

__noinline int add_listed_name(struct decision *d, __u64 digest, __u32 slots)
{
	void *table = d ? find_name_table(d->view.generation) : NULL;
	__u32 first = PAGE_CELLS + (__u32)digest % slots * CELLS_OF(struct name_slot);
	struct lease *lease;
	__u32 found = 0;

	if (!table)
		return 0;
	for (__u32 probe = 0; probe < MAX_NAME_PROBES; probe++) {
		struct name_slot *slot =
			read_cells(table, first + probe * CELLS_OF(*slot), CELLS_OF(*slot));

		if (!slot || !slot->lease)
			break;
		if (slot->digests[0] == (__u32)digest && slot->digests[1] == digest >> 32) {
			found = slot->lease;
			break;
		}
	}
	lease = found ? read_cells(table, found, CELLS_OF(*lease)) : NULL;
	/*
	 * Without a load here, clang adds the offset to the page before it tests the page for NULL.
	 */
	if (!lease || !lease->ranges[0].expires)
		return 0;
	return add_lease(d, lease, 0);
}

static long digest_name_byte(__u32 index, struct loop *loop)
{
	const struct name_header *header = loop->over;
	struct decision *d = loop->d;
	__u8 byte = d->event_bytes[BOUND(NAME_AT + d->act.text_length - 1 - index, NAME_BYTES)];

	d->cursor = digest_with(header->keys, d->cursor, byte);
	if (byte == '.')
		add_listed_name(d, digest_with(header->keys, d->cursor, '*'), header->slots);
	return 0;
}

/* Adds the name in d->event_bytes to d->coverage. Returns whether d->view then allows it. */
__noinline int allows_name(struct decision *d)
{
	struct name_header *header = d ? find_name_header(d->view.generation) : NULL;
	struct loop loop = {d, header};

	if (!header)
		return false;
	d->cursor = seeded_digest(1);
	bpf_loop(d->act.text_length, digest_name_byte, &loop, 0);
	add_listed_name(d, d->cursor, header->slots);
	settle_gates(d);
	return !(d->coverage.holds & verb_gates(d, VERB_CONNECT));
}

static long digest_host_byte(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;

	extend_digest(d, d->event_bytes[BOUND(NAME_AT + index, NAME_BYTES)]);
	return 0;
}

__noinline gates_t approved_for_name(struct decision *d, gates_t holding)
{
	struct loop loop = {d};

	if (!d || !begin_approving(d, holding, VERB_CONNECT))
		return 0;
	d->approving.digest = seeded_digest(SEED_HOST);
	bpf_loop(d->act.text_length, digest_host_byte, &loop, 0);
	add_approvals(d);
	return finish_approving(d);
}

/* The rules that forbid the name in d->event_bytes, less those in `lifted`. */
static __always_inline gates_t against_name(struct decision *d, gates_t lifted)
{
	gates_t gates;

	if (allows_name(d))
		return 0;
	gates = d->coverage.holds & verb_gates(d, VERB_CONNECT) & ~lifted;
	return gates & ~approved_for_name(d, gates);
}

/* A request to a proxy names its own port, so the name is judged on that port too. */
static __always_inline bool allows_through_proxy(struct decision *d, __u32 proxied_port)
{
	__u32 port = d->act.number;
	bool allowed;

	if (!proxied_port)
		return false;
	d->act.number = proxied_port;
	clear_coverage(d);
	/* With no table of names, allows_name() leaves this as it is. */
	d->coverage.holds = ~0ULL;
	allowed = !against_name(d, 0);
	d->act.number = port;
	return allowed;
}

__noinline int judge_server_name(struct decision *d, __u32 reason, __u32 proxied_port)
{
	gates_t gates, lifted;

	if (!d || !name_gates(d))
		return 0;
	evaluate_endpoint(d, false);
	settle_gates(d);
	gates = d->coverage.holds & verb_gates(d, VERB_CONNECT);
	lifted = approved_for_address(d, gates, VERB_CONNECT);
	gates &= ~lifted;
	if (!gates)
		return 0;
	d->act.watching |= 1 << d->view.channel;
	if (d->act.text_length) {
		gates = against_name(d, lifted);
		if (!gates || allows_through_proxy(d, proxied_port))
			return 0;
	}
	deny(d, gates, VERB_CONNECT, reason);
	return 0;
}

static long compare_descriptor(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;
	__u64 file = 0;

	bpf_probe_read_kernel(&file, sizeof(file), (struct file **)loop->over + index);
	d->offset = index;
	d->differs = file != d->cursor;
	return d->differs ? 0 : 1;
}

/*
 * A BPF program cannot reset a connection, so the event gives the daemon the socket's descriptor.
 */
__noinline int locate_stream(struct decision *d, __u64 stream)
{
	struct file *file = BPF_CORE_READ((struct sock *)stream, sk_socket, file);
	struct task_struct *task = current_task();
	struct fdtable *table = (void *)BPF_CORE_READ(task, files, fdt);
	struct loop loop = {d, BPF_CORE_READ(table, fd)};
	__u32 count = BPF_CORE_READ(table, max_fds);
	struct inode *inode = (void *)BPF_CORE_READ(file, f_inode);
	struct refused_socket *socket;

	if (!d || !file)
		return 0;
	d->cursor = (__u64)file;
	d->differs = true;
	bpf_loop(count < DESCRIPTORS_SEARCHED ? count : DESCRIPTORS_SEARCHED, compare_descriptor,
		 &loop, 0);
	if (d->differs)
		return 0;
	socket = (struct refused_socket *)d->event_bytes;
	*socket = (struct refused_socket){d->offset, BPF_CORE_READ(inode, i_ino)};
	d->act.pid = current_pid();
	return 0;
}

/*
 * Judges the name in `reader`, or with NULL the lack of one. Returns a negative errno, or the
 * channels that must check later names on this connection: not one that allows the address itself,
 * nor one that has just denied.
 */
__noinline int check_server_name(const struct name_check *name_check, const struct reader *reader)
{
	struct decision *d;
	__u32 watching;

	if (!name_check)
		return -EPERM;
	d = begin(name_check->neighbourhood);
	if (!d)
		return name_check->channels & 1 << CHANNEL_ENFORCED ? undecided() : 0;
	d->act.pid = name_check->pid;
	target_endpoint(d, &name_check->address, name_check->port);
	if (reader) {
		d->act.text_length = reader->name_length;
		bpf_probe_read_kernel(d->event_bytes + NAME_AT, sizeof(reader->name), reader->name);
	}
	FOR_EACH_VIEW (d, index)
		if (name_check->channels & 1 << d->view.channel)
			judge_server_name(d, name_check->reason, reader ? reader->port : 0);

	watching = d->act.watching;
	for (__u32 channel = 0; channel < CHANNELS; channel++)
		if (d->act.denials[channel].gates)
			watching &= ~(1 << channel);
	if (watching == d->act.watching ||
	    (name_check->foreseen && !d->act.denials[CHANNEL_ENFORCED].gates)) {
		release(d);
		return watching;
	}
	d->act.flags |= VERB(VERB_CONNECT);
	d->act.text_length += NAME_AT;
	*(struct refused_socket *)d->event_bytes = (struct refused_socket){};
	if (d->act.denials[CHANNEL_ENFORCED].gates)
		locate_stream(d, name_check->stream);
	return conclude(d) ?: watching;
}
