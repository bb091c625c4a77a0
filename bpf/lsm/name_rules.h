/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The decision about what a connection asks of an address that only a name has opened. The address
 * then counts as the name that is asked for and as no other, whichever was looked up.
 */
#pragma once

#include "names_abi.h"

#define CELLS_OF(type) (sizeof(type) / sizeof(struct cell))
#define EMPTY_NAME_DIGEST (1ULL << 32 | 1)
#define NAME_AT sizeof(struct refused_socket)
#define DESCRIPTORS_SEARCHED 65536

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct fdtable___question {
	unsigned int max_fds;
	struct file **fd;
};

struct inode___question {
	unsigned long i_ino;
};

struct socket___question {
	struct file *file;
};

struct sock___question {
	struct socket___question *sk_socket;
};

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, GENERATION_SLOTS);
	__array(values, struct table);
} name_tables SEC(".maps");

/* What is asked, and by whom. */
struct question {
	__u64 stream; /* kernel address of the socket, if it is one */
	struct address address;
	__u32 neighbourhood;
	__u32 pid;
	__u16 port;
	__u8 channels;
	__u8 reason;   /* to give if the answer is no */
	__u8 foreseen; /* nothing has been sent, so only a refusal is worth an event */
};

static __always_inline void *find_name_table(__u32 generation)
{
	__u32 slot = generation % GENERATION_SLOTS;

	return bpf_map_lookup_elem(&name_tables, &slot);
}

/* NULL under a generation from a release that listed no names. */
static __always_inline struct name_header *find_name_header(__u32 generation)
{
	void *table = find_name_table(generation);
	struct name_header *header = table ? first_entry(table) : NULL;

	return header && header->generation == generation ? header : NULL;
}

static __always_inline __u64 digest_with(const struct name_header *header, __u64 digest, __u8 byte)
{
	__u64 first = ((digest & 0xffffffff) * header->keys[0] + byte) % NAME_PRIME;
	__u64 second = ((digest >> 32) * header->keys[1] + byte) % NAME_PRIME;

	return second << 32 | first;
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
	/* Without a load here, clang adds the offset to the page before it tests the page for NULL.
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

	d->cursor = digest_with(header, d->cursor, byte);
	if (byte == '.')
		add_listed_name(d, digest_with(header, d->cursor, '*'), header->slots);
	return 0;
}

/* Adds the name in d->event_bytes to d->finding, and says whether d->view then has no objection. */
__noinline int allows_name(struct decision *d)
{
	struct name_header *header = d ? find_name_header(d->view.generation) : NULL;
	struct loop loop = {d, header};

	if (!header)
		return false;
	d->cursor = EMPTY_NAME_DIGEST;
	bpf_loop(d->act.text_length, digest_name_byte, &loop, 0);
	add_listed_name(d, d->cursor, header->slots);
	settle_gates(d);
	return !(d->finding.holds & verb_gates(d, VERB_CONNECT));
}

/* A proxy is asked for a name on a port of the name's own. */
static __always_inline bool allows_through_proxy(struct decision *d, __u32 proxied_port)
{
	__u32 port = d->act.number;
	bool allowed;

	if (!proxied_port)
		return false;
	d->act.number = proxied_port;
	clear_finding(d);
	allowed = allows_name(d);
	d->act.number = port;
	return allowed;
}

__noinline int judge_question(struct decision *d, __u32 reason, __u32 proxied_port)
{
	gates_t gates;

	if (!d || !name_gates(d))
		return 0;
	find_endpoint(d, false);
	settle_gates(d);
	gates = d->finding.holds & verb_gates(d, VERB_CONNECT);
	if (!gates)
		return 0;
	d->act.watching |= 1 << d->view.channel;
	if (d->act.text_length) {
		if (allows_name(d))
			return 0;
		gates = d->finding.holds & verb_gates(d, VERB_CONNECT);
		if (allows_through_proxy(d, proxied_port))
			return 0;
	}
	object(d, gates, VERB_CONNECT, reason);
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

/* No program can end a connection, so the event tells the daemon where to find it. */
__noinline int locate_stream(struct decision *d, __u64 stream)
{
	struct file *file = BPF_CORE_READ((struct sock___question *)stream, sk_socket, file);
	struct task_struct *task = current_task();
	struct fdtable___question *table = (void *)BPF_CORE_READ(task, files, fdt);
	struct loop loop = {d, BPF_CORE_READ(table, fd)};
	__u32 count = BPF_CORE_READ(table, max_fds);
	struct inode___question *inode = (void *)BPF_CORE_READ(file, f_inode);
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
 * `reader` has the name, if there is one. Returns an error, or the channels that still need to hear
 * of later names: not one whose rules allow the address itself, nor one that has just objected.
 */
__noinline int check_question(const struct question *question, const struct reader *reader)
{
	struct decision *d;
	__u32 watching;

	if (!question)
		return -EPERM;
	d = begin(question->neighbourhood);
	if (!d)
		return question->channels & 1 << CHANNEL_ENFORCED ? undecided() : 0;
	d->act.pid = question->pid;
	target_endpoint(d, &question->address, question->port);
	if (reader) {
		d->act.text_length = reader->name_length;
		bpf_probe_read_kernel(d->event_bytes + NAME_AT, sizeof(reader->name), reader->name);
	}
	FOR_EACH_VIEW (d, index)
		if (question->channels & 1 << d->view.channel)
			judge_question(d, question->reason, reader ? reader->port : 0);

	watching = d->act.watching;
	for (__u32 channel = 0; channel < CHANNELS; channel++)
		if (d->act.outcomes[channel].gates)
			watching &= ~(1 << channel);
	if (watching == d->act.watching ||
	    (question->foreseen && !d->act.outcomes[CHANNEL_ENFORCED].gates)) {
		release(d);
		return watching;
	}
	d->act.flags |= VERB(VERB_CONNECT);
	d->act.text_length += NAME_AT;
	*(struct refused_socket *)d->event_bytes = (struct refused_socket){};
	if (d->act.outcomes[CHANNEL_ENFORCED].gates)
		locate_stream(d, question->stream);
	return conclude(d) ?: watching;
}
