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

	// Up to a given number of records, so that a flood cannot hold the caller for ever.
	Napi::Value Take(Call call)
	{
		records = Napi::Array::New(call.Env());
		Consume(Integer(call, 0));
		return records;
	}

	// The same in one buffer, for records of one size. A buffer costs more than a record's use.
	Napi::Value TakeJoined(Call call)
	{
		std::string bytes;

		joined = &bytes;
		Consume(Integer(call, 0));
		joined = nullptr;
		return Bytes::Copy(call.Env(), bytes.data(), bytes.size());
	}

	void Close(Call)
	{
		ring_buffer__free(ring);
		ring = nullptr;
	}

      private:
	ring_buffer *ring;
	Napi::Array records;
	std::string *joined = nullptr;
	uint32_t taken = 0, wanted = 0;

	void Consume(uint32_t most)
	{
		taken = 0;
		wanted = most;
		if (ring)
			ring_buffer__consume(ring);
	}

	static int Collect(void *context, void *data, size_t size)
	{
		Ring *self = static_cast<Ring *>(context);
		char *record = static_cast<char *>(data);

		if (self->joined)
			self->joined->append(record, size);
		else
			self->records.Set(self->taken, Bytes::Copy(self->Env(), record, size));
		return ++self->taken < self->wanted ? 0 : -EAGAIN;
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
				      {Ring::InstanceMethod<&Ring::Take>("take"),
				       Ring::InstanceMethod<&Ring::TakeJoined>("takeJoined"),
				       Ring::InstanceMethod<&Ring::Close>("close")}));
	exports.Set("watchDescriptor", Napi::Function::New<WatchDescriptor>(env));
}
