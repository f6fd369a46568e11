// A libcuda.so.1 that runs nothing. It prints what it is asked to assemble, load and launch, and
// plays the machine that these variables describe:
//   MOCK_GPUS=80,90   MOCK_VERSION=12000   MOCK_INIT=<cuInit's result>   MOCK_MEMORY=<most bytes>
#include "Runtime/Cuda/Driver.h"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

namespace {

using namespace tile::cuda;

uint64_t setting(const char *name, uint64_t usual) {
  const char *text = std::getenv(name);
  return text ? std::strtoull(text, nullptr, 10) : usual;
}

/// A context is the address of its GPU's entry.
std::vector<int> &gpus() {
  static std::vector<int> archs = [] {
    std::vector<int> list;
    std::istringstream text(std::getenv("MOCK_GPUS") ? std::getenv("MOCK_GPUS") : "90");
    for (std::string arch; std::getline(text, arch, ',');)
      list.push_back(std::stoi(arch));
    return list;
  }();
  return archs;
}

thread_local int *current = nullptr;
int currentDevice() { return static_cast<int>(current - gpus().data()); }
void *toHost(DevicePointer address) { return std::bit_cast<void *>(address); }

template <typename T, typename Value> Result give(T *place, Value value) {
  *place = std::move(value);
  return success;
}

/// The `.target` of PTX, which a mock cubin keeps.
std::string targetOf(const void *image) {
  const std::string text = static_cast<const char *>(image);
  const size_t at = text.find(".target ");
  return text.starts_with("\177ELF") ? "a real cubin"
                                     : text.substr(at + 8, text.find('\n', at) - at - 8);
}

} // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming): these are the driver's names.
extern "C" {

Result cuInit(unsigned) { return static_cast<Result>(setting("MOCK_INIT", 0)); }
Result cuDriverGetVersion(int *version) { return give(version, setting("MOCK_VERSION", 13000)); }
Result cuGetErrorName(Result, const char **name) { return give(name, "MOCK_ERROR"); }
Result cuGetErrorString(Result, const char **text) { return give(text, "a mock error"); }
Result cuDeviceGetCount(int *count) { return give(count, gpus().size()); }
Result cuDeviceGet(int *device, int ordinal) { return give(device, ordinal); }
Result cuDeviceGetName(char *name, int size, int device) {
  std::snprintf(name, size, "Mock %d", gpus()[device]);
  return success;
}
Result cuDeviceGetAttribute(int *value, int which, int device) {
  const int arch = gpus()[device];
  return give(value, which == attributeMajor             ? arch / 10
                     : which == attributeMinor           ? arch % 10
                     : which == attributeMultiprocessors ? 100
                                                         : 99 << 10);
}

Result cuDevicePrimaryCtxGetState(int, unsigned *, int *isActive) { return give(isActive, 0); }
Result cuDevicePrimaryCtxRetain(Handle *context, int device) {
  return give(context, &gpus()[device]);
}
Result cuCtxGetCurrent(Handle *context) { return give(context, current); }
Result cuCtxSetCurrent(Handle context) { return give(&current, static_cast<int *>(context)); }
Result cuCtxGetDevice(int *device) { return give(device, currentDevice()); }

Result cuMemAlloc_v2(DevicePointer *address, size_t bytes) {
  return bytes > setting("MOCK_MEMORY", ~0U)
             ? errorOutOfMemory
             : give(address,
                    std::bit_cast<DevicePointer>(std::aligned_alloc(256, bytes / 256 * 256 + 256)));
}
Result cuMemAllocFromPoolAsync(DevicePointer *address, size_t bytes, Handle, Handle) {
  return cuMemAlloc_v2(address, bytes);
}
Result cuMemFree_v2(DevicePointer address) { return std::free(toHost(address)), success; }
Result cuMemFreeAsync(DevicePointer address, Handle) { return cuMemFree_v2(address); }
Result cuMemcpyHtoD_v2(DevicePointer target, const void *source, size_t bytes) {
  return std::memcpy(toHost(target), source, bytes), success;
}
Result cuMemcpyDtoH_v2(void *target, DevicePointer source, size_t bytes) {
  return std::memcpy(target, toHost(source), bytes), success;
}

Result cuLibraryLoadData(Handle *library, const char *image) {
  if (std::string_view(image).find(".entry") != std::string_view::npos)
    std::printf("assemble %s for GPU %d\n", targetOf(image).c_str(), currentDevice());
  return give(library, new std::string(targetOf(image)));
}
Result cuLibraryUnload(Handle library) {
  return delete static_cast<std::string *>(library), success;
}
Result cuLibraryGetKernel(Handle *kernel, Handle library) { return give(kernel, library); }
Result cuKernelGetFunction(Handle *function, Handle kernel) { return give(function, kernel); }
Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) { return give(blocks, 1); }
Result cuLaunchKernelEx(const LaunchConfig *config, Handle function) {
  std::printf("launch %s on GPU %d%s\n", static_cast<std::string *>(function)->c_str(),
              currentDevice(), config->attributeCount ? ", early" : "");
  return success;
}

#define TILE_SUCCEEDS(name)                                                                        \
  Result name() { return success; }
TILE_SUCCEEDS(cuCtxSynchronize);
TILE_SUCCEEDS(cuEventCreate);
TILE_SUCCEEDS(cuEventDestroy_v2);
TILE_SUCCEEDS(cuEventElapsedTime);
TILE_SUCCEEDS(cuEventRecord);
TILE_SUCCEEDS(cuEventSynchronize);
TILE_SUCCEEDS(cuKernelSetAttribute);
TILE_SUCCEEDS(cuTensorMapEncodeTiled);
TILE_SUCCEEDS(cuMemcpyAsync);
TILE_SUCCEEDS(cuMemFreeHost);
TILE_SUCCEEDS(cuMemHostAlloc);
TILE_SUCCEEDS(cuMemPoolCreate);
TILE_SUCCEEDS(cuMemPoolSetAttribute);
TILE_SUCCEEDS(cuMemPoolTrimTo);
TILE_SUCCEEDS(cuMemsetD8_v2);
TILE_SUCCEEDS(cuPointerGetAttributes);
TILE_SUCCEEDS(cuStreamGetCtx);
TILE_SUCCEEDS(cuStreamIsCapturing);
TILE_SUCCEEDS(cuStreamSynchronize);
TILE_SUCCEEDS(cuThreadExchangeStreamCaptureMode);
}
// NOLINTEND(readability-identifier-naming)
#pragma GCC visibility pop
