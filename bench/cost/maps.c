// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the bytes that all BPF maps hold, by the kernel's own count. */
#include <err.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static long bytes_of(__u32 id)
{
	union bpf_attr wanted = {.map_id = id};
	int map = syscall(SYS_bpf, BPF_MAP_GET_FD_BY_ID, &wanted, sizeof(wanted));
	char line[256];
	long bytes = 0;
	FILE *facts;

	snprintf(line, sizeof(line), "/proc/self/fdinfo/%d", map);
	facts = fopen(line, "r");
	if (!facts)
		err(1, "map %u", id);
	while (fgets(line, sizeof(line), facts))
		sscanf(line, "memlock: %ld", &bytes);
	fclose(facts);
	close(map);
	return bytes;
}

int main(void)
{
	union bpf_attr cursor = {};
	long total = 0;

	while (!syscall(SYS_bpf, BPF_MAP_GET_NEXT_ID, &cursor, sizeof(cursor))) {
		total += bytes_of(cursor.next_id);
		cursor.start_id = cursor.next_id;
	}
	printf("%ld\n", total);
	return !total;
}
