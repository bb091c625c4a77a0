// SPDX-License-Identifier: GPL-2.0-or-later
// Loads a BPF object, attaches its programs and pins everything.
#include "addon.h"

#include <cstdarg>
#include <memory>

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

// (object file, directory of maps, directory of links, cgroup descriptor, wanted(program, section))
static void LoadObject(Call call)
{
	Napi::Function wanted = call[4].As<Napi::Function>();
	bpf_program *program;
	bpf_map *map;

	warnings.clear();
	libbpf_set_print(CollectWarning);
	std::unique_ptr<bpf_object, decltype(&bpf_object__close)> object(
		bpf_object__open_file(Text(call, 0).c_str(), nullptr), bpf_object__close);
	CheckLibbpf(call, "open " + Text(call, 0), object != nullptr);

	// A map that is pinned already is reused, with all it holds.
	bpf_object__for_each_map (map, object.get()) {
		std::string path = Text(call, 1) + "/" + bpf_map__name(map);

		if (!bpf_map__is_internal(map))
			CheckLibbpf(call, "name " + path,
				    !bpf_map__set_pin_path(map, path.c_str()));
	}
	bpf_object__for_each_program (program, object.get()) {
		Napi::Value load = wanted.Call(
			{Napi::String::New(call.Env(), bpf_program__name(program)),
			 Napi::String::New(call.Env(), bpf_program__section_name(program))});

		bpf_program__set_autoload(program, load.ToBoolean());
	}
	CheckLibbpf(call, "load the BPF programs", !bpf_object__load(object.get()));

	bpf_object__for_each_program (program, object.get()) {
		std::string name = bpf_program__name(program);

		if (!bpf_program__autoload(program))
			continue;
		std::unique_ptr<bpf_link, decltype(&bpf_link__destroy)> link(
			bpf_program__type(program) == BPF_PROG_TYPE_LSM
				? bpf_program__attach_lsm(program)
				: bpf_program__attach_cgroup(program, Integer(call, 3)),
			bpf_link__destroy);
		CheckLibbpf(call, "attach " + name, link != nullptr);
		CheckLibbpf(call, "pin " + name,
			    !bpf_link__pin(link.get(), (Text(call, 2) + "/" + name).c_str()));
	}
}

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
	exports.Set("loadObject", Napi::Function::New<LoadObject>(env));
	exports.Set("kernelFunctions", Napi::Function::New<KernelFunctions>(env));
}
