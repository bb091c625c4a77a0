// SPDX-License-Identifier: GPL-2.0-or-later
#include "addon.h"

static Napi::Object Export(Napi::Env env, Napi::Object exports)
{
	ExportMaps(env, exports);
	ExportObjects(env, exports);
	ExportPolling(env, exports);
	ExportSockets(env, exports);
	ExportSystem(env, exports);
	return exports;
}

NODE_API_MODULE(agentguard, Export)
