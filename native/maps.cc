// SPDX-License-Identifier: GPL-2.0-or-later
// BPF maps. The kernel copies a whole key or value, so each buffer's size is checked first.
#include "addon.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

namespace
{

class Map : public Napi::ObjectWrap<Map>
{
      public:
	// Opens the map pinned at a path, or makes an array of (value size, entries) to nest in
	// one.
	explicit Map(Call call) : Napi::ObjectWrap<Map>(call)
	{
		__u32 size = sizeof(info);

		if (call[0].IsString()) {
			fd = Check(call, "open " + Text(call, 0),
				   bpf_obj_get(Text(call, 0).c_str()));
		} else {
			bpf_map_create_opts options = {};

			options.sz = sizeof(options);
			options.map_flags = BPF_F_INNER_MAP;
			fd = Check(call, "create a table",
				   bpf_map_create(BPF_MAP_TYPE_ARRAY, "agentguard", sizeof(__u32),
						  Integer(call, 0), Integer(call, 1), &options));
		}
		Check(call, "describe a map", bpf_obj_get_info_by_fd(fd, &info, &size));
	}

	~Map() override
	{
		if (fd >= 0)
			close(fd);
	}

	Napi::Value Descriptor(Call call)
	{
		return Napi::Number::New(call.Env(), fd);
	}

	Napi::Value Get(Call call)
	{
		Bytes value = Bytes::New(call.Env(), info.value_size);
		int result = bpf_map_lookup_elem(fd, Sized(call, 0, info.key_size), value.Data());

		return Found(call, "read", result) ? value : call.Env().Undefined();
	}

	void Set(Call call)
	{
		Found(call, "write",
		      bpf_map_update_elem(fd, Sized(call, 0, info.key_size),
					  Sized(call, 1, info.value_size), BPF_ANY));
	}

	void Delete(Call call)
	{
		Found(call, "delete from", bpf_map_delete_elem(fd, Sized(call, 0, info.key_size)));
	}

	Napi::Value Keys(Call call)
	{
		Napi::Array keys = Napi::Array::New(call.Env());
		const char *previous = nullptr;

		for (;;) {
			Bytes key = Bytes::New(call.Env(), info.key_size);

			if (!Found(call, "list", bpf_map_get_next_key(fd, previous, key.Data())))
				return keys;
			keys.Set(keys.Length(), key);
			previous = key.Data();
		}
	}

	// For a map of maps, whose values read as map ids.
	Napi::Value GetNested(Call call)
	{
		__u32 id, first = 0;

		if (!Found(call, "read",
			   bpf_map_lookup_elem(fd, Sized(call, 0, info.key_size), &id)))
			return call.Env().Undefined();

		int nested = Check(call, "open a table", bpf_map_get_fd_by_id(id));
		bpf_map_info nestedInfo = {};
		__u32 size = sizeof(nestedInfo);
		int result = bpf_obj_get_info_by_fd(nested, &nestedInfo, &size);
		Bytes value = Bytes::New(call.Env(), nestedInfo.value_size);

		if (!result)
			result = bpf_map_lookup_elem(nested, &first, value.Data());
		close(nested);
		Check(call, "read a table", result);
		return value;
	}

	void Close(Call)
	{
		close(fd);
		fd = -1;
	}

      private:
	int fd = -1;
	bpf_map_info info = {};

	const char *Sized(Call call, size_t index, size_t size)
	{
		Bytes bytes = call[index].As<Bytes>();

		if (bytes.Length() != size)
			throw Napi::RangeError::New(call.Env(),
						    std::string("map ") + info.name + " takes " +
							    std::to_string(size) + " bytes, not " +
							    std::to_string(bytes.Length()));
		return bytes.Data();
	}

	bool Found(Call call, const char *verb, int result)
	{
		if (result < 0 && result != -ENOENT)
			throw SystemError(call.Env(), std::string(verb) + " map " + info.name,
					  -result);
		return result >= 0;
	}
};

// Maps the one value of a pinned array, for the life of the process. The kernel never lets a
// read-only mapping of a map become writable, and a store to it kills the process.
Napi::Value MapToRead(Call call)
{
	int fd = Check(call, "open " + Text(call, 0), bpf_obj_get(Text(call, 0).c_str()));
	size_t size = Integer(call, 1);
	void *memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
	int error = errno;

	close(fd);
	if (memory == MAP_FAILED)
		throw SystemError(call.Env(), "map " + Text(call, 0), error);
	return Napi::ArrayBuffer::New(call.Env(), memory, size);
}

} // namespace

void ExportMaps(Napi::Env env, Napi::Object exports)
{
	exports.Set("Map",
		    Map::DefineClass(env, "Map",
				     {
					     Map::InstanceMethod<&Map::Descriptor>("descriptor"),
					     Map::InstanceMethod<&Map::Get>("get"),
					     Map::InstanceMethod<&Map::GetNested>("firstOfNested"),
					     Map::InstanceMethod<&Map::Set>("set"),
					     Map::InstanceMethod<&Map::Delete>("delete"),
					     Map::InstanceMethod<&Map::Keys>("keys"),
					     Map::InstanceMethod<&Map::Close>("close"),
				     }));
	exports.Set("mapToRead", Napi::Function::New<MapToRead>(env));
}
