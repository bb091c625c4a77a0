/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keyed digests of names and paths, which include/names_abi.h explains. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/names_abi.h"
#include "../../include/scopes_abi.h"
#include "maps.h"

MAP(scope_settings, BPF_MAP_TYPE_ARRAY, __u32, struct scope_settings, 1, 0);

static __always_inline __u64 seeded_digest(__u64 seed)
{
	return seed << 32 | seed;
}

static __always_inline __u64 digest_with(const __u32 keys[2], __u64 digest, __u8 byte)
{
	__u64 first = ((digest & 0xffffffff) * keys[0] + byte) % NAME_PRIME;
	__u64 second = ((digest >> 32) * keys[1] + byte) % NAME_PRIME;

	return second << 32 | first;
}
