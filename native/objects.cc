// SPDX-License-Identifier: GPL-2.0-or-later
// Loads a BPF object and attaches its programs.
#include "addon.h"

#include <cstdarg>
#include <memory>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

// libbpf's logger takes no context.
static std::string warnings;

static int CollectWarning(libbpf_print_level level, const char *format, va_list arguments)
{
	char *text;

	if (level == LIBBPF_WARN && vasprintf(&text, format, arguments) >= 0) {
		warnings += text;
		free(text);
	}
	return 0;
}

static void CheckLibbpf(Call call, const std::string &step, bool succeeded)
{
	if (succeeded)
		return;
	Napi::Error error = SystemError(call.Env(), step, errno);

	error.Set("log", warnings);
	throw error;
}

using Object = std::unique_ptr<bpf_object, decltype(&bpf_object__close)>;
using Link = std::unique_ptr<bpf_link, decltype(&bpf_link__destroy)>;

// See bpf/include/pids.h.
static void SetPidNamespace(Call call, bpf_object *object)
{
	bpf_map *constants = bpf_object__find_map_by_name(object, ".rodata.pids");
	struct stat own;

	Check(call, "find the PID namespace", stat("/proc/self/ns/pid", &own));
	__u32 inode = own.st_ino;

	CheckLibbpf(call, "set the PID namespace",
		    constants && !bpf_map__set_initial_value(constants, &inode, sizeof(inode)));
}

static Object OpenObject(Call call, const std::string &file)
{
	warnings.clear();
	libbpf_set_print(CollectWarning);
	Object object(bpf_object__open_file(file.c_str(), nullptr), bpf_object__close);

	CheckLibbpf(call, "open " + file, object != nullptr);
	SetPidNamespace(call, object.get());
	return object;
}

static Link Attach(Call call, bpf_program *program, int cgroup)
{
	bool of_cgroup = !strncmp(bpf_program__section_name(program), "cgroup", strlen("cgroup"));
	Link link(of_cgroup ? bpf_program__attach_cgroup(program, cgroup)
			    : bpf_program__attach(program),
		  bpf_link__destroy);

	CheckLibbpf(call, std::string("attach ") + bpf_program__name(program), link != nullptr);
	return link;
}

// All zeros if there is no such pin.
static bpf_map_info DescribePinned(const std::string &pin)
{
	bpf_map_info pinned = {};
	__u32 length = sizeof(pinned);
	int descriptor = bpf_obj_get(pin.c_str());

	if (descriptor >= 0) {
		bpf_obj_get_info_by_fd(descriptor, &pinned, &length);
		close(descriptor);
	}
	return pinned;
}

// Copies each table of a pinned array of maps to the same index of `map`.
static void CopyTables(Call call, const std::string &pin, bpf_map *map)
{
	int old = Check(call, "open " + pin, bpf_obj_get(pin.c_str())), error = 0;

	for (__u32 index = 0, id, count = DescribePinned(pin).max_entries; index < count; index++) {
		if (bpf_map_lookup_elem(old, &index, &id))
			continue;
		int table = bpf_map_get_fd_by_id(id);

		if (table < 0 || bpf_map_update_elem(bpf_map__fd(map), &index, &table, BPF_ANY))
			error = errno;
		close(table);
	}
	close(old);
	if (error)
		throw SystemError(call.Env(), "copy " + pin, error);
}

// (object file, wanted(program, section), {map: its number of entries, where that depends on the
// machine})
static Object ConfigureObject(Call call)
{
	Napi::Function wanted = call[1].As<Napi::Function>();
	Napi::Object sizes = call[2].ToObject();
	Object object = OpenObject(call, Text(call, 0));
	bpf_program *program;
	bpf_map *map;

	bpf_object__for_each_map (map, object.get())
		if (sizes.Has(bpf_map__name(map)))
			bpf_map__set_max_entries(map, sizes.Get(bpf_map__name(map)).ToNumber());
	bpf_object__for_each_program (program, object.get()) {
		Napi::Value load = wanted.Call(
			{Napi::String::New(call.Env(), bpf_program__name(program)),
			 Napi::String::New(call.Env(), bpf_program__section_name(program))});

		bpf_program__set_autoload(program, load.ToBoolean());
	}
	return object;
}

// Has the verifier accept the programs, and drops them. Nothing is attached or pinned.
static void VerifyObject(Call call)
{
	Object object = ConfigureObject(call);

	CheckLibbpf(call, "load the BPF programs", !bpf_object__load(object.get()));
}

// (ConfigureObject's three, pinOf(map), directory of links, cgroup descriptor,
// {program that is not to be attached yet: its pin})
static void LoadObject(Call call)
{
	Napi::Function pin_of = call[3].As<Napi::Function>();
	Napi::Object deferred = call[6].ToObject();
	std::vector<std::pair<std::string, bpf_map *>> outgrown;
	Object object = ConfigureObject(call);
	bpf_program *program;
	bpf_map *map;

	// A map that is pinned already is reused, with all it holds and at its own size. But an
	// array of tables that is too short is copied, and pinned among the links as NAME-grown.
	bpf_object__for_each_map (map, object.get()) {
		Napi::Value pin = pin_of.Call({Napi::String::New(call.Env(), bpf_map__name(map))});

		if (bpf_map__is_internal(map) || !pin.IsString())
			continue;
		std::string path = pin.As<Napi::String>();
		bpf_map_info pinned = DescribePinned(path);

		if (pinned.type == BPF_MAP_TYPE_ARRAY_OF_MAPS &&
		    pinned.max_entries < bpf_map__max_entries(map)) {
			outgrown.emplace_back(path, map);
			path = Text(call, 4) + "/" + bpf_map__name(map) + "-grown";
		} else if (pinned.id) {
			bpf_map__set_max_entries(map, pinned.max_entries);
			bpf_map__set_map_flags(map, pinned.map_flags);
		}
		CheckLibbpf(call, "name " + path, !bpf_map__set_pin_path(map, path.c_str()));
	}
	CheckLibbpf(call, "load the BPF programs", !bpf_object__load(object.get()));
	for (const auto &[pin, grown] : outgrown)
		CopyTables(call, pin, grown);

	bpf_object__for_each_program (program, object.get()) {
		std::string name = bpf_program__name(program);

		if (!bpf_program__autoload(program))
			continue;
		if (deferred.Has(name)) {
			std::string path = deferred.Get(name).ToString();

			CheckLibbpf(call, "pin " + name, !bpf_program__pin(program, path.c_str()));
			continue;
		}
		Link link = Attach(call, program, Integer(call, 5));

		CheckLibbpf(call, "pin " + name,
			    !bpf_link__pin(link.get(), (Text(call, 4) + "/" + name).c_str()));
	}
}

// (an LSM program's pin, its link's pin)
static void AttachPinned(Call call)
{
	int program = Check(call, "open " + Text(call, 0), bpf_obj_get(Text(call, 0).c_str()));
	int link = bpf_raw_tracepoint_open(nullptr, program);
	int error = link < 0 || bpf_obj_pin(link, Text(call, 1).c_str()) ? errno : 0;

	close(program);
	if (link >= 0)
		close(link);
	if (error)
		throw SystemError(call.Env(), "attach " + Text(call, 0), error);
}

namespace
{

// An object with nothing pinned: its programs stay attached until `close`, or the process ends.
class HeldObject : public Napi::ObjectWrap<HeldObject>
{
      public:
	explicit HeldObject(Call call)
	    : Napi::ObjectWrap<HeldObject>(call), object(OpenObject(call, Text(call, 0)))
	{
		bpf_program *program;

		CheckLibbpf(call, "load the BPF programs", !bpf_object__load(object.get()));
		bpf_object__for_each_program (program, object.get())
			links.push_back(Attach(call, program, -1));
	}

	Napi::Value MapDescriptor(Call call)
	{
		std::string name = Text(call, 0);

		if (!object)
			throw SystemError(call.Env(), "find " + name, EBADF);
		int fd = bpf_object__find_map_fd_by_name(object.get(), name.c_str());

		return Napi::Number::New(call.Env(), Check(call, "find " + name, fd));
	}

	void Close(Call)
	{
		links.clear();
		object.reset();
	}

      private:
	Object object;
	std::vector<Link> links;
};

} // namespace

// The number of parameters of each kernel function whose name has this prefix.
static Napi::Value KernelFunctions(Call call)
{
	std::string prefix = Text(call, 0);
	std::unique_ptr<btf, decltype(&btf__free)> types(btf__parse_raw("/sys/kernel/btf/vmlinux"),
							 btf__free);
	Napi::Object functions = Napi::Object::New(call.Env());

	if (!types)
		throw SystemError(call.Env(), "read the kernel's BTF", errno);
	for (__u32 id = 1, count = btf__type_cnt(types.get()); id < count; id++) {
		const btf_type *type = btf__type_by_id(types.get(), id);

		if (!btf_is_func(type))
			continue;
		const char *name = btf__name_by_offset(types.get(), type->name_off);

		if (!strncmp(name, prefix.c_str(), prefix.size()))
			functions.Set(name + prefix.size(),
				      btf_vlen(btf__type_by_id(types.get(), type->type)));
	}
	return functions;
}

void ExportObjects(Napi::Env env, Napi::Object exports)
{
	exports.Set("verifyObject", Napi::Function::New<VerifyObject>(env));
	exports.Set("attachPinned", Napi::Function::New<AttachPinned>(env));
	exports.Set("loadObject", Napi::Function::New<LoadObject>(env));
	exports.Set(
		"HeldObject",
		HeldObject::DefineClass(
			env, "HeldObject",
			{HeldObject::InstanceMethod<&HeldObject::MapDescriptor>("mapDescriptor"),
			 HeldObject::InstanceMethod<&HeldObject::Close>("close")}));
	exports.Set("kernelFunctions", Napi::Function::New<KernelFunctions>(env));
}
