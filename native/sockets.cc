// SPDX-License-Identifier: GPL-2.0-or-later
// Sockets of other processes, and in other network namespaces.
#include "addon.h"

#include <thread>

#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace
{

// Off the main thread, since a process can make the socket's lock, or closing its file, take long.
class Reset : public Napi::AsyncWorker
{
      public:
	explicit Reset(Call call)
	    : Napi::AsyncWorker(call[3].As<Napi::Function>()), pid(Integer(call, 0)),
	      descriptor(Integer(call, 1)), inode(call[2].As<Napi::Number>().Uint32Value())
	{
	}

	// The process may have ended, closed the socket or reused the number, and none is an error.
	void Execute() override
	{
		if (!IsTheSocket(std::to_string(pid), descriptor))
			return;
		int process = syscall(SYS_pidfd_open, pid, 0);

		if (process < 0)
			return;
		int copy = syscall(SYS_pidfd_getfd, process, descriptor, 0);
		sockaddr nowhere = {AF_UNSPEC, {}};

		close(process);
		if (copy < 0)
			return;
		if (IsTheSocket("self", copy))
			connect(copy, &nowhere, sizeof(nowhere));
		close(copy);
	}

      private:
	int pid;
	int descriptor;
	uint32_t inode;

	bool IsTheSocket(const std::string &process, int number) const
	{
		std::string link = "/proc/" + process + "/fd/" + std::to_string(number);
		char target[32] = {};

		return readlink(link.c_str(), target, sizeof(target) - 1) > 0 &&
		       target == "socket:[" + std::to_string(inode) + "]";
	}
};

// (pid, descriptor, inode, callback)
void ResetConnection(Call call)
{
	(new Reset(call))->Queue();
}

// Loopback may still be down, so the address need not exist yet. Returns a negative errno.
int BindLoopback(int family, int type, int port)
{
	sockaddr_in ipv4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
	sockaddr_in6 ipv6 = {AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT, 0};
	int bound = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int on = 1;

	if (bound < 0)
		return -errno;
	setsockopt(bound, IPPROTO_IP, IP_FREEBIND, &on, sizeof(on));
	if (type == SOCK_STREAM)
		setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (!(family == AF_INET ? bind(bound, reinterpret_cast<sockaddr *>(&ipv4), sizeof(ipv4))
				: bind(bound, reinterpret_cast<sockaddr *>(&ipv6), sizeof(ipv6))))
		return bound;
	int error = errno;

	close(bound);
	return -error;
}

// (namespace descriptor, IPv6, TCP, port). A thread of its own enters, so none is left inside.
Napi::Value BindInNetwork(Call call)
{
	int network = Integer(call, 0), port = Integer(call, 3), result;
	int family = call[1].ToBoolean() ? AF_INET6 : AF_INET;
	int type = call[2].ToBoolean() ? SOCK_STREAM : SOCK_DGRAM;

	std::thread([&] {
		result = setns(network, CLONE_NEWNET) ? -errno : BindLoopback(family, type, port);
	}).join();
	if (result < 0)
		throw SystemError(call.Env(), "listen in another network namespace", -result);
	return Napi::Number::New(call.Env(), result);
}

} // namespace

void ExportSockets(Napi::Env env, Napi::Object exports)
{
	exports.Set("resetConnection", Napi::Function::New<ResetConnection>(env));
	exports.Set("bindInNetwork", Napi::Function::New<BindInNetwork>(env));
}
