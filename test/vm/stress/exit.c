// SPDX-License-Identifier: GPL-2.0-or-later
/* The cheapest program to copy and to run: exit(0) on x86-64, with no C library. */

void _start(void)
{
	asm volatile("syscall" : : "a"(60), "D"(0));
}
