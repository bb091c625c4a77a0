/*
 * Runs the kernel's reader of greetings natively. Each line of input is a stream in hex, with a
 * space wherever a packet ends. Each line of output is what the reader made of it.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/types.h>

#define __noinline static
#include "../../bpf/lsm/greeting_reader.h"

/* Says whether the reader wants more. */
static bool read_packet(struct reader *reader, const char *hex)
{
	for (__u32 left = strlen(hex) / 2; left;) {
		__u32 taken = skip_greeting(reader, left);
		int sign = SIGN_NONE;

		if (!taken) {
			sign = read_greeting(reader, strtol((char[]){hex[0], hex[1], 0}, NULL, 16));
			taken = 1;
		}
		hex += 2 * taken;
		left -= taken;
		if (sign == SIGN_NAME)
			printf(reader->port ? "%.*s:%d " : "%.*s ", reader->name_length,
			       reader->name, reader->port);
		if (sign > SIGN_NAME || reader->state == AT_END) {
			printf(sign == SIGN_NO_NAME	 ? "NO-NAME"
			       : sign == SIGN_UNREADABLE ? "UNREADABLE"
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
