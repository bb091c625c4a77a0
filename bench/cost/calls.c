// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Times single system calls, and prints each median in ns. Under -icount that is instructions.
 * A median leaves out timer ticks and other tasks.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 401
#define DIRECTORY "/home/dev/project/src/net/http/"

static long times[ROUNDS];
static char block[1024];

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int compare(const void *one, const void *other)
{
	return (*(long *)one > *(long *)other) - (*(long *)one < *(long *)other);
}

static long check(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

#define MEASURE(name, before, call, after)                                                         \
	do {                                                                                       \
		for (int round = 0; round < ROUNDS; round++) {                                     \
			before;                                                                    \
			times[round] = -now();                                                     \
			check(call, name);                                                         \
			times[round] += now();                                                     \
			after;                                                                     \
		}                                                                                  \
		qsort(times, ROUNDS, sizeof(*times), compare);                                     \
		printf("%s %ld\n", name, times[ROUNDS / 2]);                                       \
	} while (0)

static void measure_files(void)
{
	char path[128];
	int file;

	MEASURE("open-seen", , close(open(DIRECTORY "connection.c", O_RDONLY)), );
	MEASURE("open-first", sprintf(path, DIRECTORY "module%04d.c", round),
		close(open(path, O_RDONLY)), );
	file = check(open("/tmp/blocks", O_RDWR | O_CREAT, 0600), "/tmp/blocks");
	MEASURE("write", , pwrite(file, block, sizeof(block), 0), );
	MEASURE("read", , pread(file, block, sizeof(block), 0), );
}

/* The peer only runs while this sleeps, so that none of its work is counted. */
static void measure_network(void)
{
	struct addrinfo *peer, wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
	int stream, on = 1;

	if (getaddrinfo("github.com", "22", &wanted, &peer))
		errx(1, "cannot look the peer up");
	MEASURE("connect", stream = socket(AF_INET, SOCK_STREAM, 0),
		connect(stream, peer->ai_addr, peer->ai_addrlen), (close(stream), usleep(200)));
	stream = socket(AF_INET, SOCK_STREAM, 0);
	check(connect(stream, peer->ai_addr, peer->ai_addrlen), "connect");
	check(dprintf(stream, "SSH-2.0-bench\r\n"), "greet");
	setsockopt(stream, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	MEASURE("send", , send(stream, block, sizeof(block), 0), usleep(200));
}

int main(void)
{
	measure_files();
	measure_network();
	return 0;
}
