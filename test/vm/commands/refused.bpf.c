// SPDX-License-Identifier: GPL-2.0-or-later
/* A program that no verifier accepts: it reads past its arguments. */

__attribute__((section("lsm/file_open"))) int reads_too_far(unsigned long *arguments)
{
	return arguments[100];
}

__attribute__((section(".rodata.pids"))) const volatile unsigned int pid_namespace;

__attribute__((section("license"))) char LICENSE[] = "GPL";
