// PTX to cubin, in process.
#include "CudaBackend.h"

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
  std::array options = {flag.c_str(), "-lineinfo"};
  void *link = nullptr;
  if (callJitLink(library, "Create", &link, uint32_t{options.size()}, options.data()) != 0)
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

/// Without `arch`, for the device itself, even if it is newer than Tile.
std::string assembleWithDriver(cuda::CudaBackend &gpu, const std::string &ptx,
                               std::optional<unsigned> arch) {
  const cuda::Driver &api = gpu.api;
  const cuda::ContextScope scope(gpu.contexts);
  const cuda::CaptureExemption exemption(api);
  std::array<char, 4096> log{};
  std::array options = {cuda::jitErrorLogBuffer, cuda::jitErrorLogBytes, cuda::jitLineInfo,
                        cuda::jitTarget};
  std::array values = {static_cast<void *>(log.data()), std::bit_cast<void *>(log.size()),
                       std::bit_cast<void *>(uintptr_t{1}),
                       std::bit_cast<void *>(uintptr_t{arch.value_or(0)})};
  cuda::Handle link = nullptr;
  api.linkCreate(options.size() - (arch ? 0 : 1), options.data(), values.data(), &link);
  const std::shared_ptr<void> destroy(link, api.linkDestroy.unchecked);
  void *cubin = nullptr;
  size_t size = 0;
  cuda::Result result = api.linkAddData.unchecked(link, cuda::jitInputPtx, ptx.c_str(),
                                                  ptx.size() + 1, "kernel", 0, nullptr, nullptr);
  if (result == cuda::success)
    result = api.linkComplete.unchecked(link, &cubin, &size);
  if (result != cuda::success && log[0])
    throw Error(std::string("the CUDA driver cannot assemble the kernel: ") + log.data());
  api.linkComplete.check(result);
  return {static_cast<const char *>(cubin), size};
}

} // namespace

std::string cuda::CudaBackend::assembler() const { return "driver " + std::to_string(api.version); }
std::string cuda::CudaBackend::assemble(const std::string &ptx) {
  return assembleWithDriver(*this, ptx, std::nullopt);
}

std::string assemblePtx(const std::string &ptx, unsigned arch) {
  for (const char *name : {"libnvJitLink.so.13", "libnvJitLink.so.12"})
    if (void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL))
      return assembleWithJitLink(library, ptx, arch);
  try {
    cudaBackend(0);
  } catch (const Error &error) {
    throw NoAssembler(
        std::string("a cubin needs an assembler, but libnvJitLink is not installed and ") +
        error.what());
  }
  return assembleWithDriver(static_cast<cuda::CudaBackend &>(cudaBackend(0)), ptx, arch);
}

} // namespace tile
