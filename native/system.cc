// SPDX-License-Identifier: GPL-2.0-or-later
// System calls that Node lacks.
#include "addon.h"

#include <csignal>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <grp.h>
#include <linux/limits.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static Napi::Value PeerCredentials(Call call)
{
	Napi::Object result = Napi::Object::New(call.Env());
	ucred peer;
	socklen_t size = sizeof(peer);

	Check(call, "identify the caller",
	      getsockopt(Integer(call, 0), SOL_SOCKET, SO_PEERCRED, &peer, &size));
	result.Set("pid", peer.pid);
	result.Set("uid", peer.uid);
	return result;
}

// Through NSS, so that users from a directory service are found too.
static Napi::Value LookUpUser(Call call)
{
	passwd *user = getpwuid(call[0].As<Napi::Number>().Uint32Value());

	if (!user)
		return call.Env().Undefined();
	Napi::Object result = Napi::Object::New(call.Env());
	Napi::Array names = Napi::Array::New(call.Env());
	std::string name = user->pw_name;
	gid_t primary = user->pw_gid;
	std::vector<gid_t> groups(sysconf(_SC_NGROUPS_MAX));
	int count = groups.size();

	result.Set("name", name);
	result.Set("home", user->pw_dir);
	Check(call, "list groups", getgrouplist(name.c_str(), primary, groups.data(), &count));
	for (int index = 0; index < count; index++) {
		group *found = getgrgid(groups[index]);

		names.Set(index, found ? found->gr_name : std::to_string(groups[index]));
	}
	result.Set("groups", names);
	return result;
}

static Napi::Value LookUpUserId(Call call)
{
	passwd *user = getpwnam(Text(call, 0).c_str());

	return user ? Napi::Number::New(call.Env(), user->pw_uid) : call.Env().Undefined();
}

// (path, name). Undefined if the file has no such extended attribute.
static gid_t GroupId(Napi::Value given)
{
	if (given.IsNumber())
		return given.ToNumber().Uint32Value();
	std::string name = given.ToString();
	group *found = getgrnam(name.c_str());

	if (!found)
		throw SystemError(given.Env(), "find the group " + name, ENOENT);
	return found->gr_gid;
}

// (uid, group, groups), each group by name or by number. The C library changes every thread.
static void ChangeUser(Call call)
{
	Napi::Array given = call[2].As<Napi::Array>();
	uid_t uid = call[0].ToNumber().Uint32Value();
	std::vector<gid_t> groups;

	for (uint32_t index = 0; index < given.Length(); index++)
		groups.push_back(GroupId(given.Get(index)));
	Check(call, "set the groups", setgroups(groups.size(), groups.data()));
	Check(call, "set the group", setgid(GroupId(call[1])));
	Check(call, "set the user", setuid(uid));
}

static Napi::Value ReadAttribute(Call call)
{
	std::string path = Text(call, 0), name = Text(call, 1);
	std::vector<char> value(XATTR_SIZE_MAX);
	int size = getxattr(path.c_str(), name.c_str(), value.data(), value.size());

	if (size < 0 && (errno == ENODATA || errno == EOPNOTSUPP))
		return call.Env().Undefined();
	return Bytes::Copy(call.Env(), value.data(), Check(call, "read an attribute", size));
}

// A descriptor that becomes readable when the process ends.
static Napi::Value OpenProcess(Call call)
{
	int descriptor = syscall(SYS_pidfd_open, Integer(call, 0), 0);

	return Napi::Number::New(call.Env(), Check(call, "watch a process", descriptor));
}

// (descriptor from OpenProcess, signal)
static void SignalProcess(Call call)
{
	Check(call, "signal a process",
	      syscall(SYS_pidfd_send_signal, Integer(call, 0), Integer(call, 1), nullptr, 0));
}

static int PrctlError(int option, unsigned long argument)
{
	return prctl(option, argument, 0, 0, 0) < 0 ? errno : 0;
}

// Gives the errno, or 0.
static Napi::Value Prctl(Call call)
{
	return Napi::Number::New(call.Env(), PrctlError(Integer(call, 0), Integer(call, 1)));
}

// On a thread that ends with them: prctl(option, argument), then opening a path for writing.
static Napi::Value PrctlThenOpen(Call call)
{
	int option = Integer(call, 0), argument = Integer(call, 1), prctlError, openError;
	std::string path = Text(call, 2);
	Napi::Object errors = Napi::Object::New(call.Env());

	std::thread([&] {
		prctlError = PrctlError(option, argument);
		int fd = open(path.c_str(), O_WRONLY | O_CLOEXEC);

		openError = fd < 0 ? errno : 0;
		if (fd >= 0)
			close(fd);
	}).join();
	errors.Set("prctl", prctlError);
	errors.Set("open", openError);
	return errors;
}

static std::vector<std::string> Strings(Napi::Value list)
{
	Napi::Array items = list.As<Napi::Array>();
	std::vector<std::string> strings;

	for (uint32_t index = 0; index < items.Length(); index++) {
		Bytes item = items.Get(index).As<Bytes>();

		strings.emplace_back(item.Data(), item.Length());
	}
	return strings;
}

static std::vector<char *> Pointers(std::vector<std::string> &strings)
{
	std::vector<char *> pointers;

	for (std::string &string : strings)
		pointers.push_back(string.data());
	pointers.push_back(nullptr);
	return pointers;
}

// (argv, environment, descriptors to keep). Searches PATH as a shell does, and returns by throwing.
static void Execute(Call call)
{
	std::vector<std::string> argv = Strings(call[0]), environment = Strings(call[1]);
	Napi::Array kept = call[2].As<Napi::Array>();

	// Node marks what it inherits close-on-exec, and ignores these two signals.
	for (uint32_t index = 0; index < kept.Length(); index++)
		fcntl(kept.Get(index).As<Napi::Number>().Int32Value(), F_SETFD, 0);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);

	execvpe(argv.at(0).c_str(), Pointers(argv).data(), Pointers(environment).data());
	throw SystemError(call.Env(), argv[0], errno);
}

// False if another process holds the lock.
static Napi::Value TryLock(Call call)
{
	int result = flock(Integer(call, 0), LOCK_EX | LOCK_NB);

	if (result < 0 && errno != EWOULDBLOCK)
		throw SystemError(call.Env(), "lock", errno);
	return Napi::Boolean::New(call.Env(), result == 0);
}

static Napi::Value BootTime(Call call)
{
	timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return Napi::BigInt::New(call.Env(), uint64_t(now.tv_sec) * 1000000000 + now.tv_nsec);
}

// (type, mount point, options), for a file system that the kernel itself fills.
static void Mount(Call call)
{
	std::string type = Text(call, 0), point = Text(call, 1);

	Check(call, "mount " + type + " on " + point,
	      mount(type.c_str(), point.c_str(), type.c_str(), MS_NOSUID | MS_NODEV | MS_NOEXEC,
		    Text(call, 2).c_str()));
}

void ExportSystem(Napi::Env env, Napi::Object exports)
{
	exports.Set("peerCredentials", Napi::Function::New<PeerCredentials>(env));
	exports.Set("lookUpUser", Napi::Function::New<LookUpUser>(env));
	exports.Set("lookUpUserId", Napi::Function::New<LookUpUserId>(env));
	exports.Set("changeUser", Napi::Function::New<ChangeUser>(env));
	exports.Set("readAttribute", Napi::Function::New<ReadAttribute>(env));
	exports.Set("openProcess", Napi::Function::New<OpenProcess>(env));
	exports.Set("signalProcess", Napi::Function::New<SignalProcess>(env));
	exports.Set("prctl", Napi::Function::New<Prctl>(env));
	exports.Set("prctlThenOpen", Napi::Function::New<PrctlThenOpen>(env));
	exports.Set("execute", Napi::Function::New<Execute>(env));
	exports.Set("tryLock", Napi::Function::New<TryLock>(env));
	exports.Set("bootTime", Napi::Function::New<BootTime>(env));
	exports.Set("mount", Napi::Function::New<Mount>(env));
}
