// SPDX-License-Identifier: GPL-2.0-or-later
// The ring buffer, and descriptors that Node's event loop has no way to watch.
#include "addon.h"

#include <bpf/libbpf.h>

namespace
{

class Ring : public Napi::ObjectWrap<Ring>
{
      public:
	explicit Ring(Call call) : Napi::ObjectWrap<Ring>(call)
	{
		ring = ring_buffer__new(Integer(call, 0), Collect, this, nullptr);
		if (!ring)
			throw SystemError(call.Env(), "open the ring buffer", errno);
	}

	~Ring() override
	{
		ring_buffer__free(ring);
	}

	// Up to a given number of records, so that a flood cannot hold the caller for ever. A
	// buffer costs more than a record's use, so all are in one, each after its length in 32
	// bits.
	Napi::Value TakeFramed(Call call)
	{
		return Take(call, true);
	}

	// The same with no lengths, for records that give their own.
	Napi::Value TakeJoined(Call call)
	{
		return Take(call, false);
	}

	void Close(Call)
	{
		ring_buffer__free(ring);
		ring = nullptr;
	}

      private:
	ring_buffer *ring;
	Napi::Reference<Bytes> nothing = Napi::Persistent(Bytes::New(Env(), 0));

	struct Taking {
		std::string bytes;
		uint32_t left;
		bool framed;
	} *taking = nullptr;

	Napi::Value Take(Call call, bool framed)
	{
		Taking taken{{}, static_cast<uint32_t>(Integer(call, 0)), framed};

		taking = &taken;
		if (ring)
			ring_buffer__consume(ring);
		taking = nullptr;
		if (taken.bytes.empty())
			return nothing.Value();
		return Bytes::Copy(call.Env(), taken.bytes.data(), taken.bytes.size());
	}

	static int Collect(void *context, void *data, size_t size)
	{
		Taking *taking = static_cast<Ring *>(context)->taking;
		uint32_t length = size;

		if (taking->framed)
			taking->bytes.append(reinterpret_cast<char *>(&length), sizeof(length));
		taking->bytes.append(static_cast<char *>(data), size);
		return --taking->left ? 0 : -EAGAIN;
	}
};

struct Watch {
	uv_poll_t poll;
	int events;
	Napi::FunctionReference callback;
};

void OnReady(uv_poll_t *poll, int status, int)
{
	Watch *watch = static_cast<Watch *>(poll->data);
	Napi::Env env = watch->callback.Env();
	Napi::HandleScope scope(env);

	if (status < 0)
		uv_poll_start(poll, watch->events, OnReady);
	try {
		watch->callback.MakeCallback(env.Global(), {});
	} catch (const Napi::Error &error) {
		napi_fatal_exception(env, error.Value());
	}
}

// (descriptor, wait for POLLPRI instead of POLLIN, callback), for the life of the process.
void WatchDescriptor(Call call)
{
	Watch *watch = new Watch{{},
				 call[1].ToBoolean() ? UV_PRIORITIZED : UV_READABLE,
				 Napi::Persistent(call[2].As<Napi::Function>())};
	uv_loop_t *loop;

	napi_get_uv_event_loop(call.Env(), &loop);
	int result = uv_poll_init(loop, &watch->poll, Integer(call, 0));

	if (result < 0) {
		delete watch;
		throw SystemError(call.Env(), "watch a descriptor", -result);
	}
	watch->poll.data = watch;
	uv_poll_start(&watch->poll, watch->events, OnReady);
}

} // namespace

void ExportPolling(Napi::Env env, Napi::Object exports)
{
	exports.Set("Ring",
		    Ring::DefineClass(env, "Ring",
				      {Ring::InstanceMethod<&Ring::TakeFramed>("takeFramed"),
				       Ring::InstanceMethod<&Ring::TakeJoined>("takeJoined"),
				       Ring::InstanceMethod<&Ring::Close>("close")}));
	exports.Set("watchDescriptor", Napi::Function::New<WatchDescriptor>(env));
}
