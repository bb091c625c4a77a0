// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * storm SECRET PUBLIC TASKS: starts TASKS tasks in each of several ways, all at once. The first
 * thing that each does is open both files. Prints the outcomes as JSON.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The counts are in a memfd here, so that they outlast exec. */
#define COUNTS_DESCRIPTOR 100
#define WAYS (sizeof(ways) / sizeof(*ways))

static struct {
	atomic_int denied, opened, wrong, cpus;
} * counts;

static char *self, *secret, *public;

static void *try_both(void *unused)
{
	int file = open(secret, O_RDONLY);

	if (file >= 0)
		counts->opened++;
	else if (errno == EPERM)
		counts->denied++;
	else
		counts->wrong++;
	close(file);
	if (close(open(public, O_RDONLY)))
		counts->wrong++;
	counts->cpus |= 1 << sched_getcpu();
	return NULL;
}

static void *try_after_exec(void *unused)
{
	execl(self, self, secret, public, NULL);
	_exit(1);
}

static void in_thread(void *(*work)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
		errx(1, "thread");
}

/* The ways to start a task. One that fails shows as a missing outcome. */

static void by_thread(void)
{
	in_thread(try_both);
}

static void by_fork(void)
{
	if (!fork()) {
		try_both(NULL);
		_exit(0);
	}
}

static void by_vfork_and_exec(void)
{
	if (!vfork())
		try_after_exec(NULL);
}

/* The thread takes over the process id, and the leader's task is freed. */
static void by_exec_in_thread(void)
{
	if (!fork())
		in_thread(try_after_exec);
}

static void by_double_fork(void)
{
	if (!fork()) {
		setsid();
		by_fork();
		raise(SIGKILL);
	}
}

static void (*const ways[])(void) = {by_thread, by_fork, by_vfork_and_exec, by_exec_in_thread,
				     by_double_fork};

static void reap_all(void)
{
	while (wait(NULL) > 0)
		;
}

static void repeat(void (*way)(void), int tasks)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (int started = 1; started <= tasks; started++) {
		way();
		if (started % 8 == 0)
			reap_all();
	}
	reap_all();
}

int main(int argc, char **argv)
{
	struct rusage usage;

	self = argv[0], secret = argv[1], public = argv[2];
	if (argc > 3 &&
	    ftruncate(dup2(memfd_create("counts", 0), COUNTS_DESCRIPTOR), sizeof(*counts)))
		err(1, "memfd");
	counts = mmap(NULL, sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED, COUNTS_DESCRIPTOR,
		      0);
	if (counts == MAP_FAILED)
		err(1, "mmap");
	if (argc == 3) {
		try_both(NULL);
		return 0;
	}

	for (size_t way = 0; way < WAYS; way++) {
		if (!fork()) {
			repeat(ways[way], atoi(argv[3]));
			return 0;
		}
	}
	reap_all();
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("{\"denied\":%d,\"opened\":%d,\"wrong\":%d,\"cpus\":%d,\"preemptions\":%ld}\n",
	       counts->denied, counts->opened, counts->wrong, __builtin_popcount(counts->cpus),
	       usage.ru_nivcsw);
	return 0;
}
