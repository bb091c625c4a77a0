/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Ends a decision and sends its events. A full ring only raises a counter, and changes no verdict.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/pids.h"
#include "activity.h"
#include "decision.h"
#include "losses.h"
#include "maps.h"
#include "paths.h"
#include "quotas.h"
#include "slots.h"
#include "views.h"

#define PF_FORKNOEXEC 0x40
#define FORKS_PASSED_OVER 4

/* Appends up to `room` bytes of the path from spell_path() to the event. Returns how many. */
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

/*
 * Returns the pid of the nearest ancestor that has called exec. A subshell that only forked is in
 * no event, so naming it would break the process tree that the daemon builds.
 */
__noinline int find_parent(void)
{
	struct task_struct *task = current_task();

	for (int passed = 0; passed <= FORKS_PASSED_OVER; passed++) {
		task = BPF_CORE_READ(task, real_parent, group_leader);
		if (!(BPF_CORE_READ(task, flags) & PF_FORKNOEXEC))
			break;
	}
	return pid_of(task);
}

static __always_inline void describe_program(struct decision *d)
{
	struct task_struct *task = current_task();
	struct dentry *exe = BPF_CORE_READ(task, mm, exe_file, f_path.dentry);

	/* A packet program may run in softirq context, where `current` is an unrelated task. */
	if (!exe || d->act.pid != current_pid())
		return;
	d->event.parent = find_parent();
	spell_path(d, (__u64)exe);
	d->event.exe_fs = d->fs;
	d->event.exe_length = append_path(d, d->event.target_length, EVENT_EXE_BYTES);
}

/* Adds the act to what describe_denial() or describe_activity() began, and sends it. */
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
		count_unrecorded(event->neighbourhood,
				 resource == RESOURCE_ALLOWED ? LOSS_ACTS : LOSS_DENIALS);
		return 0;
	}
	size = sizeof(*event) + BOUND(d->offset, sizeof(d->event_bytes) + 1);
	if (resource != RESOURCE_DENIALS)
		send_activity(d, size);
	else if (bpf_ringbuf_output(&events, event, size, 0))
		count_unrecorded(event->neighbourhood, LOSS_DENIALS);
	return 0;
}

/* Starts the event for a channel's denial. Returns whether there is one to send. */
__noinline int describe_denial(struct decision *d, __u32 channel)
{
	struct table_header *header;
	struct denial *denial;

	if (!d)
		return false;
	denial = &d->act.denials[BOUND(channel, CHANNELS)];
	if (!denial->gates || denial->quiet)
		return false;
	header = find_header(denial->generation);
	if (header && !(denial->gates & ~header->silent))
		return false;

	begin_event(d);
	d->event.gates = denial->gates;
	d->event.generation = denial->generation;
	d->event.channel = channel;
	d->event.verb = denial->verb;
	d->event.reason = denial->reason;
	d->event.flags = (denial->side == DESTINATION ? EVENT_AT_DESTINATION : 0) |
			 (denial->asks ? EVENT_ASKS : 0);
	/*
	 * The daemon may find that such a connection broke no rule, so it is also logged as
	 * allowed.
	 */
	if (denial->reason != REASON_SEEN_QUERY && denial->reason != REASON_SEEN_CONNECTION)
		d->act.reported = true;
	return true;
}

/*
 * Sends an event for each denial, or else for the allowed act, and frees the slot. Returns the
 * hook's return value.
 */
static __always_inline int conclude(struct decision *d)
{
	__u32 error = d->act.denials[CHANNEL_ENFORCED].error;

	for (__u32 channel = 0; channel < CHANNELS; channel++)
		if (describe_denial(d, channel))
			send_event(d);
	if (describe_activity(d))
		send_event(d);
	release(d);
	return as_error(error);
}

/*
 * Denies an act, whatever its target, in every view that has a rule with this verb. The `spared`
 * outermost neighbourhoods of the lineage are skipped.
 */
__noinline int deny_in_all_views(struct decision *d, __u32 verb, __u32 reason, __u32 spared)
{
	if (!d)
		return 0;
	d->act.flags |= VERB(verb);
	d->act.reason = reason;
	FOR_EACH_VIEW (d, index)
		if (d->view.level >= spared)
			deny(d, verb_gates(d, verb), verb, reason);
	return 0;
}

static __always_inline void keep_quiet(struct decision *d)
{
	for (__u32 channel = 0; channel < CHANNELS; channel++)
		d->act.denials[channel].quiet = true;
}

static __always_inline void target_path(struct decision *d, struct dentry *dentry)
{
	d->act.target_kind = TARGET_PATH;
	d->act.dentries[SOURCE] = (__u64)dentry;
}

/* A whole decision for a guard. The event's target is a file, a kernel string or nothing. */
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
	deny_in_all_views(d, VERB_GUARD, reason, 0);
	return conclude(d);
}
