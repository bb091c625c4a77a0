// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes connections to port 22, one at a time, and discards what they send. */
#include <err.h>
#include <netinet/in.h>
#include <unistd.h>

int main(void)
{
	struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(22)};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	static char discarded[1 << 16];

	if (bind(listener, (struct sockaddr *)&any, sizeof(any)) || listen(listener, 1024))
		err(1, "listen");
	if (daemon(0, 0))
		err(1, "detach");
	for (;;) {
		int stream = accept(listener, NULL, NULL);

		while (read(stream, discarded, sizeof(discarded)) > 0)
			continue;
		close(stream);
	}
}
