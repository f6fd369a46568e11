// The floor for a launch: `cuLaunchKernel` on an empty kernel, in the current context.
#include "Bridge.h"
#include "tile/Runtime/Error.h"

#include <map>
#include <vector>

#include <dlfcn.h>

namespace {

template <typename... Arguments> auto findInDriver(const char *name) {
  void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  return [name, symbol](Arguments... arguments) {
    if (!symbol || reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) != 0)
      throw std::runtime_error(std::string(name) + " failed");
  };
}

void *loadEmptyKernel(int arguments) {
  std::string ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry empty(";
  for (int i = 0; i < arguments; ++i)
    ptx += (i ? ", .param .u64 p" : ".param .u64 p") + std::to_string(i);
  ptx += ") { ret; }\n";
  void *module = nullptr, *function = nullptr;
  findInDriver<void **, const char *>("cuModuleLoadData")(&module, ptx.c_str());
  findInDriver<void **, void *, const char *>("cuModuleGetFunction")(&function, module, "empty");
  return function;
}

} // namespace

extern "C" TILE_API const char *benchBareLaunch(int arguments, void *stream, int64_t count,
                                                double *seconds) {
  static std::map<int, void *> kernels;
  void *&kernel = kernels[arguments];
  if (const char *error = guarded([&] { kernel = kernel ? kernel : loadEmptyKernel(arguments); }))
    return error;
  uint64_t value = 0;
  std::vector<void *> pointers(arguments, &value);
  const auto launch = findInDriver<void *, unsigned, unsigned, unsigned, unsigned, unsigned,
                                   unsigned, unsigned, void *, void **, void **>("cuLaunchKernel");
  return timed(count, seconds,
               [&] { launch(kernel, 1, 1, 1, 128, 1, 1, 0, stream, pointers.data(), nullptr); });
}
