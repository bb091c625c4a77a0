// SPDX-License-Identifier: GPL-2.0-or-later
// A thin binding of libbpf and of the system calls that Node lacks. src/sys/addon.ts types it.
#pragma once

#include <cerrno>
#include <cstring>
#include <string>

#include <napi.h>
#include <uv.h>

using Call = const Napi::CallbackInfo &;
using Bytes = Napi::Buffer<char>;

// Names the step that failed, and carries the errno as `code`, like Node's own errors.
inline Napi::Error SystemError(Napi::Env env, const std::string &step, int number)
{
	char code[32];
	Napi::Error error = Napi::Error::New(env, step + ": " + strerror(number));

	error.Set("code", uv_err_name_r(-number, code, sizeof(code)));
	return error;
}

// For calls that return a negative number and set errno, as libbpf's do too.
inline int Check(Call call, const std::string &step, int result)
{
	if (result < 0)
		throw SystemError(call.Env(), step, errno);
	return result;
}

inline int Integer(Call call, size_t index)
{
	return call[index].As<Napi::Number>().Int32Value();
}

inline std::string Text(Call call, size_t index)
{
	return call[index].As<Napi::String>().Utf8Value();
}

void ExportMaps(Napi::Env env, Napi::Object exports);
void ExportObjects(Napi::Env env, Napi::Object exports);
void ExportPolling(Napi::Env env, Napi::Object exports);
void ExportSockets(Napi::Env env, Napi::Object exports);
void ExportSystem(Napi::Env env, Napi::Object exports);
