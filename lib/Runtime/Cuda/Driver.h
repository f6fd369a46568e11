// The part of the CUDA Driver API that Tile calls, loaded at run time so that one binary works with
// and without a GPU. Types and constants mirror cuda.h, which the build does not need.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tile::cuda {

using Result = int;
using Handle = void *; ///< A context, module, function, stream, event or link state.
using DevicePointer = uint64_t;

constexpr Result success = 0, errorOutOfMemory = 2;
constexpr int attributeMultiprocessors = 16, attributeMajor = 75, attributeMinor = 76;
constexpr int attributeMaxSharedPerBlockOptIn = 97;
constexpr int functionMaxDynamicShared = 8;
constexpr int jitErrorLogBuffer = 5, jitErrorLogBytes = 6, jitTarget = 9, jitInputPtx = 1;
constexpr unsigned hostAllocPortable = 1, hostAllocDeviceMap = 2;
constexpr uintptr_t launchParamEnd = 0, launchParamBufferPointer = 1, launchParamBufferSize = 2;
constexpr int poolReleaseThreshold = 4;

/// `CUmemPoolProps`, for pinned memory on one device.
struct PoolProperties {
  int allocationType = 1, handleTypes = 0, locationType = 1, device = 0;
  std::array<uint64_t, 9> unused{};
};

/// A driver function that knows its name.
template <typename... Parameters> struct Function {
  /// Throws an `Error` that names the call if it fails.
  void operator()(Parameters... arguments) const { check(unchecked(arguments...)); }
  void check(Result result) const;

  const char *name;
  Result (*unchecked)(Parameters...);
};

// X(member, symbol, parameters...)
#define TILE_CUDA_FUNCTIONS(X)                                                                     \
  X(getErrorName, cuGetErrorName, Result, const char **)                                           \
  X(getErrorString, cuGetErrorString, Result, const char **)                                       \
  X(init, cuInit, unsigned)                                                                        \
  X(driverGetVersion, cuDriverGetVersion, int *)                                                   \
  X(deviceGetCount, cuDeviceGetCount, int *)                                                       \
  X(deviceGet, cuDeviceGet, int *, int)                                                            \
  X(deviceGetName, cuDeviceGetName, char *, int, int)                                              \
  X(deviceGetAttribute, cuDeviceGetAttribute, int *, int, int)                                     \
  X(primaryCtxRetain, cuDevicePrimaryCtxRetain, Handle *, int)                                     \
  X(ctxGetCurrent, cuCtxGetCurrent, Handle *)                                                      \
  X(ctxSetCurrent, cuCtxSetCurrent, Handle)                                                        \
  X(ctxSynchronize, cuCtxSynchronize)                                                              \
  X(memAlloc, cuMemAlloc_v2, DevicePointer *, size_t)                                              \
  X(memFree, cuMemFree_v2, DevicePointer)                                                          \
  X(memPoolCreate, cuMemPoolCreate, Handle *, const PoolProperties *)                              \
  X(memPoolSetAttribute, cuMemPoolSetAttribute, Handle, int, void *)                               \
  X(memPoolTrimTo, cuMemPoolTrimTo, Handle, size_t)                                                \
  X(memAllocFromPool, cuMemAllocFromPoolAsync, DevicePointer *, size_t, Handle, Handle)            \
  X(memFreeAsync, cuMemFreeAsync, DevicePointer, Handle)                                           \
  X(memHostAlloc, cuMemHostAlloc, void **, size_t, unsigned)                                       \
  X(memFreeHost, cuMemFreeHost, void *)                                                            \
  X(memset, cuMemsetD8_v2, DevicePointer, unsigned char, size_t)                                   \
  X(memcpyHtoD, cuMemcpyHtoD_v2, DevicePointer, const void *, size_t)                              \
  X(memcpyDtoH, cuMemcpyDtoH_v2, void *, DevicePointer, size_t)                                    \
  X(streamSynchronize, cuStreamSynchronize, Handle)                                                \
  X(moduleLoadDataEx, cuModuleLoadDataEx, Handle *, const void *, unsigned, int *, void **)        \
  X(moduleUnload, cuModuleUnload, Handle)                                                          \
  X(moduleGetFunction, cuModuleGetFunction, Handle *, Handle, const char *)                        \
  X(funcSetAttribute, cuFuncSetAttribute, Handle, int, int)                                        \
  X(launchKernel, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned,        \
    unsigned, unsigned, Handle, void **, void **)                                                  \
  X(eventCreate, cuEventCreate, Handle *, unsigned)                                                \
  X(eventDestroy, cuEventDestroy_v2, Handle)                                                       \
  X(eventRecord, cuEventRecord, Handle, Handle)                                                    \
  X(eventSynchronize, cuEventSynchronize, Handle)                                                  \
  X(eventElapsedTime, cuEventElapsedTime, float *, Handle, Handle)                                 \
  X(linkCreate, cuLinkCreate_v2, unsigned, int *, void **, Handle *)                               \
  X(linkAddData, cuLinkAddData_v2, Handle, int, const void *, size_t, const char *, unsigned,      \
    int *, void **)                                                                                \
  X(linkComplete, cuLinkComplete, Handle, void **, size_t *)                                       \
  X(linkDestroy, cuLinkDestroy, Handle)

struct Driver {
#define TILE_DECLARE(member, symbol, ...) Function<__VA_ARGS__> member{#symbol, nullptr};
  TILE_CUDA_FUNCTIONS(TILE_DECLARE)
#undef TILE_DECLARE
};

/// Loads and initialises the driver on first use. Throws an `Error` that says what is missing.
const Driver &driver();

[[noreturn]] void fail(const char *function, Result result);

template <typename... Parameters> void Function<Parameters...>::check(Result result) const {
  if (result != success)
    fail(name, result);
}

/// The primary context of a device. It is never released, since the last release would reset it.
Handle primaryContext(int ordinal);

/// Makes a context current, and gives the thread its own back afterwards if it had one. A failure
/// shows in the next driver call, so this is safe in a destructor.
class ContextScope {
public:
  ContextScope(const Driver &api, Handle context) : api(api) {
    api.ctxGetCurrent.unchecked(&previous);
    if (previous == context)
      previous = nullptr;
    else
      api.ctxSetCurrent.unchecked(context);
  }
  ~ContextScope() {
    if (previous)
      api.ctxSetCurrent.unchecked(previous);
  }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;

private:
  const Driver &api;
  Handle previous = nullptr;
};

} // namespace tile::cuda
