// SPDX-License-Identifier: GPL-2.0-or-later
/* Its first system call opens SECRET, and it exits with the errno, or 0. For x86-64, with no C
 * library. */

void _start(void)
{
	long result;

	asm volatile("syscall" : "=a"(result) : "a"(2), "D"(SECRET), "S"(0) : "rcx", "r11");
	asm volatile("syscall" : : "a"(60), "D"(result < 0 ? -result : 0));
}
