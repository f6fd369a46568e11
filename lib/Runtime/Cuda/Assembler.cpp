// PTX to cubin, in process.
#include "Driver.h"
#include "tile/Runtime/Backend.h"

#include <dlfcn.h>

namespace tile {
namespace {

template <typename... Arguments>
int callJitLink(void *library, const std::string &function, Arguments... arguments) {
  void *symbol = dlsym(library, ("nvJitLink" + function).c_str());
  if (!symbol)
    throw Error("the nvJitLink library has no nvJitLink" + function);
  return reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...);
}

std::string assembleWithJitLink(void *library, const std::string &ptx, unsigned arch) {
  std::string flag = "-arch=sm_" + std::to_string(arch);
  const char *options = flag.c_str();
  void *link = nullptr;
  if (callJitLink(library, "Create", &link, uint32_t{1}, &options) != 0)
    throw Error("nvJitLink does not support sm_" + std::to_string(arch));
  std::shared_ptr<void> destroy(
      link, [library](void *handle) { callJitLink(library, "Destroy", &handle); });

  auto fetch = [&](const std::string &what) {
    size_t size = 0;
    callJitLink(library, "Get" + what + "Size", link, &size);
    std::string bytes(size, '\0');
    callJitLink(library, "Get" + what, link, bytes.data());
    return bytes;
  };
  constexpr int inputPtx = 2;
  if (callJitLink(library, "AddData", link, inputPtx, ptx.c_str(), ptx.size() + 1, "kernel") != 0 ||
      callJitLink(library, "Complete", link) != 0) {
    std::string log = fetch("ErrorLog");
    throw Error("nvJitLink cannot assemble the kernel: " + log.substr(0, log.find('\0')));
  }
  return fetch("LinkedCubin");
}

std::string assembleWithDriver(const std::string &ptx, unsigned arch) {
  const cuda::Driver &api = cuda::driver();
  cuda::ContextScope scope(api, cuda::primaryContext(0));
  int option = cuda::jitTarget;
  auto *value = std::bit_cast<void *>(uintptr_t{arch});
  cuda::Handle link = nullptr;
  api.linkCreate(1, &option, &value, &link);
  std::shared_ptr<void> destroy(link, api.linkDestroy.unchecked);
  api.linkAddData(link, cuda::jitInputPtx, ptx.c_str(), ptx.size() + 1, "kernel", 0, nullptr,
                  nullptr);
  void *cubin = nullptr;
  size_t size = 0;
  api.linkComplete(link, &cubin, &size);
  return {static_cast<const char *>(cubin), size};
}

} // namespace

std::string assemblePtx(const std::string &ptx, unsigned arch) {
  for (const char *name : {"libnvJitLink.so.13", "libnvJitLink.so.12"})
    if (void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL))
      return assembleWithJitLink(library, ptx, arch);
  try {
    cuda::driver();
  } catch (const Error &error) {
    throw Error(std::string("a cubin needs an assembler, but libnvJitLink is not installed and ") +
                error.what());
  }
  return assembleWithDriver(ptx, arch);
}

} // namespace tile
