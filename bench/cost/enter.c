// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * enter landlock|apparmor|none COMMAND...: runs a command as the user dev, under that guard.
 * It gets a /usr on a disk, since the guest's own asks the host about every name that is missing.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEV 1000
#define FIRST_VERSION_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)

/* Landlock can only allow, so it closes the home's secrets by leaving them out. */
static const char *const allowed[] = {
	"/usr", "/opt", "/etc", "/proc", "/sys", "/dev", "/tmp", "/srv", "/home/dev/project",
};

static void enter_landlock(void)
{
	struct landlock_ruleset_attr handled = {FIRST_VERSION_RIGHTS | LANDLOCK_ACCESS_FS_REFER};
	int ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	for (size_t index = 0; index < sizeof(allowed) / sizeof(*allowed); index++) {
		struct landlock_path_beneath_attr rule = {handled.handled_access_fs,
							  open(allowed[index], O_PATH | O_CLOEXEC)};

		if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0))
			err(1, "allow %s", allowed[index]);
	}
	if (syscall(SYS_landlock_restrict_self, ruleset, 0))
		err(1, "Landlock");
}

static void enter_apparmor(void)
{
	static const char request[] = "exec bench";
	int attribute = open("/proc/self/attr/apparmor/exec", O_WRONLY | O_CLOEXEC);

	if (write(attribute, request, sizeof(request)) < 0)
		err(1, "AppArmor");
}

int main(int count, char **arguments)
{
	if (count < 3)
		errx(2, "usage: enter GUARD COMMAND...");
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("/opt/bench/usr", "/usr", NULL, MS_BIND, NULL))
		err(1, "mount /usr");
	if (!strcmp(arguments[1], "landlock"))
		enter_landlock();
	if (!strcmp(arguments[1], "apparmor"))
		enter_apparmor();
	if (setgroups(0, NULL) || setgid(DEV) || setuid(DEV))
		err(1, "become dev");
	execvp(arguments[2], arguments + 2);
	err(1, "%s", arguments[2]);
}
