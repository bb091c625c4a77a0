/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ends a decision. The verdict never depends on the event: lack of room only raises a count. */
#pragma once

#include "allowances.h"

#define PF_FORKNOEXEC 0x40
#define FORKS_PASSED_OVER 4

/* Appends the start of what spell_path() left to the event, and returns how much. */
static __always_inline __u32 append_path(struct decision *d, __u32 offset, const __u32 room)
{
	__u32 length = PATH_BYTES - d->start;

	if (length > room)
		length = room;
	bpf_probe_read_kernel(&d->event_bytes[BOUND(offset, sizeof(d->event_bytes) - room + 1)],
			      BOUND(length, room + 1), &d->bytes[BOUND(d->start, PATH_BYTES + 1)]);
	return length;
}

static __always_inline __u32 target_side(const struct event *event)
{
	return event->flags & EVENT_AT_DESTINATION ? DESTINATION : SOURCE;
}

static __always_inline void describe_target(struct decision *d)
{
	struct event *event = &d->event;

	if (d->act.target_kind == TARGET_PATH) {
		spell_path(d, d->act.dentries[BOUND(target_side(event), SIDES)]);
		event->target_fs = d->fs;
		event->target_length = append_path(d, 0, EVENT_TARGET_BYTES);
		event->flags |= d->storage << EVENT_STORAGE_SHIFT;
		if (event->target_length < PATH_BYTES - d->start)
			event->flags |= EVENT_TRUNCATED;
	} else if (d->act.target_kind == TARGET_TEXT) {
		long length = bpf_probe_read_kernel_str(d->event_bytes, 64, (void *)d->act.text);

		event->target_length = length > 0 ? length - 1 : 0;
	} else {
		/* With no `text`, the hook has put the bytes in place itself. */
		event->target_length = d->act.text_length;
		if (d->act.text)
			bpf_probe_read_kernel(d->event_bytes, BOUND(d->act.text_length, NAME_BYTES),
					      (void *)d->act.text);
	}
}

/* A subshell that executes nothing is in no event, and would cut the process tree in two. */
__noinline int find_parent(void)
{
	struct task_struct *task = current_task();

	for (int passed = 0; passed <= FORKS_PASSED_OVER; passed++) {
		task = BPF_CORE_READ(task, real_parent, group_leader);
		if (!(BPF_CORE_READ(task, flags) & PF_FORKNOEXEC))
			break;
	}
	return BPF_CORE_READ(task, tgid);
}

static __always_inline void describe_program(struct decision *d)
{
	struct task_struct *task = current_task();
	struct dentry *exe = BPF_CORE_READ(task, mm, exe_file, f_path.dentry);

	/* A packet program may run on another task's time. */
	if (!exe || d->act.pid != current_pid())
		return;
	d->event.parent = find_parent();
	spell_path(d, (__u64)exe);
	d->event.exe_fs = d->fs;
	d->event.exe_length = append_path(d, d->event.target_length, EVENT_EXE_BYTES);
}

/* Adds the act to what describe_objection() or describe_activity() began, and sends it. */
__noinline int send_event(struct decision *d)
{
	enum resource resource;
	struct event *event;
	__u64 size;

	if (!d)
		return 0;
	event = &d->event;
	event->time = d->act.time;
	event->neighbourhood = d->act.neighbourhood;
	event->pid = d->act.pid;
	event->number = d->act.number;
	event->target_kind = d->act.target_kind;
	event->flags |= d->act.flags;
	event->address = d->act.address;
	describe_target(d);
	describe_program(d);
	d->offset = event->target_length + event->exe_length;
	if (event->flags & EVENT_MOVE) {
		spell_path(d, d->act.dentries[BOUND(!target_side(event), SIDES)]);
		d->offset += append_path(d, d->offset, EVENT_OTHER_BYTES);
	}

	resource = event->flags & EVENT_ALLOWED	 ? RESOURCE_ALLOWED
		   : is_only_seen(event->reason) ? RESOURCE_SEEN
						 : RESOURCE_DENIALS;
	if (!may_send_event(event->neighbourhood, resource, sizeof(*event) + d->offset)) {
		if (resource == RESOURCE_ALLOWED)
			count_loss(&lost_activity);
		else
			count_lost_event();
		return 0;
	}
	size = sizeof(*event) + BOUND(d->offset, sizeof(d->event_bytes) + 1);
	if (resource != RESOURCE_DENIALS)
		send_activity(d, size);
	else if (bpf_ringbuf_output(&events, event, size, 0))
		count_lost_event();
	return 0;
}

/* Begins the event for a channel's objection, and says whether there is one to send. */
__noinline int describe_objection(struct decision *d, __u32 channel)
{
	struct table_header *header;
	struct outcome *outcome;

	if (!d)
		return false;
	outcome = &d->act.outcomes[BOUND(channel, CHANNELS)];
	if (!outcome->gates || outcome->quiet)
		return false;
	header = find_header(outcome->generation);
	if (header && !(outcome->gates & ~header->silent))
		return false;

	begin_event(d);
	d->event.gates = outcome->gates;
	d->event.generation = outcome->generation;
	d->event.channel = channel;
	d->event.verb = outcome->verb;
	d->event.reason = outcome->reason;
	d->event.flags = outcome->side == DESTINATION ? EVENT_AT_DESTINATION : 0;
	/* The daemon may find nothing against a connection that was only seen. */
	if (outcome->reason != REASON_SEEN_QUERY && outcome->reason != REASON_SEEN_CONNECTION)
		d->act.reported = true;
	return true;
}

/* Reports each objection, or else the act; frees the slot, and returns the hook's answer. */
static __always_inline int conclude(struct decision *d)
{
	__u32 error = d->act.outcomes[CHANNEL_ENFORCED].error;

	for (__u32 channel = 0; channel < CHANNELS; channel++)
		if (describe_objection(d, channel))
			send_event(d);
	if (describe_activity(d))
		send_event(d);
	release(d);
	return as_error(error);
}

/*
 * Objects, under every view that has a rule with this verb, to an act that needs no look-up.
 * The `spared` outermost neighbourhoods have no say.
 */
__noinline int object_to_all(struct decision *d, __u32 verb, __u32 reason, __u32 spared)
{
	if (!d)
		return 0;
	d->act.flags |= VERB(verb);
	d->act.reason = reason;
	FOR_EACH_VIEW (d, index)
		if (d->view.level >= spared)
			object(d, verb_gates(d, verb), verb, reason);
	return 0;
}

static __always_inline void keep_quiet(struct decision *d)
{
	for (__u32 channel = 0; channel < CHANNELS; channel++)
		d->act.outcomes[channel].quiet = true;
}

static __always_inline void target_path(struct decision *d, struct dentry *dentry)
{
	d->act.target_kind = TARGET_PATH;
	d->act.dentries[SOURCE] = (__u64)dentry;
}

/* A guard's refusal, with a file, a kernel string or neither as its target. */
static __always_inline int refuse(__u32 id, __u32 reason, struct dentry *dentry, const char *text)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	if (dentry) {
		target_path(d, dentry);
	} else if (text) {
		d->act.target_kind = TARGET_TEXT;
		d->act.text = (__u64)text;
	}
	object_to_all(d, VERB_GUARD, reason, 0);
	return conclude(d);
}
