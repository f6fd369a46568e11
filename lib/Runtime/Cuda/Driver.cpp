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
  // The version comes first, since an old driver lacks some of the other functions.
  Driver api;
  resolve(library, api.getErrorName);
  resolve(library, api.getErrorString);
  resolve(library, api.init);
  resolve(library, api.driverGetVersion);
  const Result result = api.init.unchecked(0);
  if (result == errorStubLibrary)
    throw Error("libcuda.so.1 is the CUDA toolkit's stub and not a driver; take its folder out of "
                "the library path");
  if (result == errorNoDevice)
    throw Error("the CUDA driver sees no GPU; CUDA_VISIBLE_DEVICES may hide it");
  if (result != success)
    throw Error("the CUDA driver cannot start: cuInit failed: " + describe(api, result));
  // The PTX that Tile writes for GPUs up to sm_90 is ISA 8.0, which came with CUDA 12.0.
  api.driverGetVersion.unchecked(&api.version);
  if (api.version < 12000)
    throw Error("the CUDA driver is too old: it supports CUDA " +
                std::to_string(api.version / 1000) + "." + std::to_string(api.version % 1000 / 10) +
                ", and Tile needs 12.0");
#define TILE_RESOLVE(member, ...) resolve(library, api.member);
  TILE_CUDA_FUNCTIONS(TILE_RESOLVE)
#undef TILE_RESOLVE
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

} // namespace tile::cuda
