/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sensor's ring buffer. Nothing of the sensor is pinned. */
#pragma once

#include "../include/kernel.h"
#include "../include/sensor_abi.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} sightings SEC(".maps");

/* The reader polls, so that no fork pays for waking it. What does not fit is dropped. */
static __always_inline void emit(struct sensor_event *event)
{
	event->time = bpf_ktime_get_ns();
	bpf_ringbuf_output(&sightings, event, sizeof(*event), BPF_RB_NO_WAKEUP);
}
