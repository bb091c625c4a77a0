/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the cache of verdicts shares with src/kernel/verdict-cache.ts. A test compares the two. */
#pragma once

#define CACHE_DEPTH 24 /* a deeper path is not cached */
#define CACHED_NAME_BYTES 256

struct name_keys {
	__u64 length;
	__u64 address;
	__u64 words[2];
};

/* All random. Only `stamp` ever changes. */
struct cache_keys {
	__u64 stamp; /* odd; 0 while the daemon changes anything that a verdict depends on */
	__u64 of_stamp;
	__u64 of_neighbourhood;
	__u64 of_file_system;
	__u64 of_reach[3];
	__u64 of_long_name[CACHED_NAME_BYTES / 8];
	struct name_keys of_leaf;
	struct name_keys of_directories[CACHE_DEPTH];
};
