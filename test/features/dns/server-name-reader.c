/*
 * Runs the kernel's server name reader natively. Each line of input is a stream in hex, with a
 * space wherever a packet ends. Each line of output is what the reader made of it.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/types.h>

#include "../../../bpf/lsm/net/server_name/reader.h"

/* Says whether the reader wants more. */
static bool read_packet(struct reader *reader, const char *hex)
{
	for (__u32 left = strlen(hex) / 2; left;) {
		__u32 taken = skip_stream_bytes(reader, left);
		int result = READ_NONE;

		if (!taken) {
			result = read_stream_byte(reader,
						  strtol((char[]){hex[0], hex[1], 0}, NULL, 16));
			taken = 1;
		}
		hex += 2 * taken;
		left -= taken;
		if (result == READ_NAME)
			printf(reader->port ? "%.*s:%d " : "%.*s ", reader->name_length,
			       reader->name, reader->port);
		if (result > READ_NAME || reader->state == AT_END) {
			printf(result == READ_NO_NAME	   ? "NO-NAME"
			       : result == READ_UNREADABLE ? "UNREADABLE"
							   : "END");
			return false;
		}
	}
	return true;
}

int main(void)
{
	char *line = NULL;
	size_t room;

	while (getline(&line, &room, stdin) > 0) {
		struct reader reader = {};
		char *packet = strtok(line, " \n");

		while (packet && read_packet(&reader, packet))
			packet = strtok(NULL, " \n");
		putchar('\n');
	}
	free(line);
	return 0;
}
