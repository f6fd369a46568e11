#include "Driver.h"

#include "tile/Runtime/Error.h"

#include <dlfcn.h>
#include <string>

namespace tile::cuda {
namespace {

std::string describe(const Driver &api, Result result) {
  const char *name = nullptr, *text = nullptr;
  if (api.getErrorName.unchecked(result, &name) != success ||
      api.getErrorString.unchecked(result, &text) != success)
    return "error " + std::to_string(result);
  return std::string(text) + " (" + name + ")";
}

template <typename... Parameters> void resolve(void *library, Function<Parameters...> &function) {
  function.unchecked = reinterpret_cast<Result (*)(Parameters...)>(dlsym(library, function.name));
  if (!function.unchecked)
    throw Error(std::string("the CUDA driver is too old: it has no ") + function.name);
}

Driver load() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Error(std::string("no CUDA driver was found: ") + dlerror());
  Driver api;
#define TILE_RESOLVE(member, ...) resolve(library, api.member);
  TILE_CUDA_FUNCTIONS(TILE_RESOLVE)
#undef TILE_RESOLVE

  if (Result result = api.init.unchecked(0); result != success)
    throw Error("the CUDA driver cannot start: cuInit failed: " + describe(api, result));
  // The PTX that Tile writes for GPUs up to sm_90 is ISA 8.0, which came with CUDA 12.0.
  int version = 0;
  api.driverGetVersion.unchecked(&version);
  if (version < 12000)
    throw Error("the CUDA driver is too old: it supports CUDA " + std::to_string(version / 1000) +
                "." + std::to_string(version % 1000 / 10) + ", and Tile needs 12.0");
  return api;
}

} // namespace

const Driver &driver() {
  static const Driver api = load();
  return api;
}

void fail(const char *function, Result result) {
  throw Error(std::string(function) + " failed: " + describe(driver(), result));
}

Handle primaryContext(int ordinal) {
  const Driver &api = driver();
  int count = 0, device = 0;
  api.deviceGetCount(&count);
  if (ordinal < 0 || ordinal >= count)
    throw Error("there is no CUDA device " + std::to_string(ordinal) + "; the driver has " +
                std::to_string(count));
  api.deviceGet(&device, ordinal);
  Handle context = nullptr;
  api.primaryCtxRetain(&context, device);
  return context;
}

} // namespace tile::cuda
