// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * total NAME WARM-UPS ROUNDS COMMAND...: runs a command, and prints what one round cost the whole
 * machine in ns of CPU, and how much of that was agentguard's own processes'.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Long enough for the daemon to have stored all that it heard of. */
#define SETTLE_US 500000
#define BUSY_NS (SETTLE_US * 1000 / 20)

static long read_number(const char *path, const char *label, const char *format)
{
	char text[4096] = {}, *found;
	int file = open(path, O_RDONLY);
	long number;

	if (read(file, text, sizeof(text) - 1) < 0 || !(found = strstr(text, label)) ||
	    sscanf(found + strlen(label), format, &number) != 1)
		err(1, "%s", path);
	close(file);
	return number;
}

/* The time that any task ran. The guest has one CPU. */
static long machine_time(void)
{
	return read_number("/proc/schedstat", "\ncpu0", "%*s %*s %*s %*s %*s %*s %ld");
}

static long daemon_time(void)
{
	return 1000 * read_number("/sys/fs/cgroup/daemon/cpu.stat", "usage_usec", "%ld");
}

static void run(char **command, int rounds)
{
	long before;

	for (int round = 0; round < rounds; round++) {
		int status;

		if (!fork()) {
			dup2(STDERR_FILENO, STDOUT_FILENO);
			execv(command[0], command);
			err(127, "%s", command[0]);
		}
		if (wait(&status) < 0 || status)
			errx(1, "%s failed", command[0]);
	}
	do {
		before = daemon_time();
		usleep(SETTLE_US);
	} while (daemon_time() - before > BUSY_NS);
}

int main(int count, char **arguments)
{
	long machine, daemon;
	int rounds;

	if (count < 5)
		errx(2, "usage: total NAME WARM-UPS ROUNDS COMMAND...");
	rounds = atoi(arguments[3]);
	run(arguments + 4, atoi(arguments[2]));
	machine = machine_time();
	daemon = daemon_time();
	run(arguments + 4, rounds);
	machine = machine_time() - machine;
	daemon = daemon_time() - daemon;
	printf("%s %ld\n%s/daemon %ld\n", arguments[1], machine / rounds, arguments[1],
	       daemon / rounds);
	return 0;
}
