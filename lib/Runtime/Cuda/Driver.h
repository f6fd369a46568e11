// The part of the CUDA Driver API that Tile calls, loaded at run time so that one binary works with
// and without a GPU. Types and constants mirror cuda.h, which the build does not need.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tile::cuda {

using Result = int;
using Handle = void *; ///< A context, module, function, stream or event.
using DevicePointer = uint64_t;

constexpr Result success = 0, errorOutOfMemory = 2, errorStubLibrary = 34, errorNoDevice = 100;
constexpr int attributeMultiprocessors = 16, attributeMajor = 75, attributeMinor = 76;
constexpr int attributeMaxSharedPerBlockOptIn = 97;
constexpr int functionMaxDynamicShared = 8;
constexpr unsigned hostAllocPortable = 1, hostAllocDeviceMap = 2;
constexpr uintptr_t launchParamEnd = 0, launchParamBufferPointer = 1, launchParamBufferSize = 2;
constexpr int poolReleaseThreshold = 4, captureModeRelaxed = 2, launchAttributeProgrammatic = 6;
constexpr int tensorMapBytes = 0, tensorMapPromote128 = 2, tensorMapPromote256 = 3;
constexpr int pointerMemoryType = 2, pointerDeviceOrdinal = 9, memoryTypeHost = 1;

/// False for null, the legacy stream and the per-thread stream, which each context has.
inline bool isOwnStream(Handle stream) { return reinterpret_cast<uintptr_t>(stream) > 2; }

struct LaunchAttribute {
  int id;
  std::array<uint64_t, 8> value;
};

struct LaunchConfig {
  std::array<uint32_t, 3> blocks, threads;
  unsigned sharedBytes;
  Handle stream;
  const LaunchAttribute *attributes;
  unsigned attributeCount;
};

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
  X(primaryCtxGetState, cuDevicePrimaryCtxGetState, int, unsigned *, int *)                        \
  X(ctxGetDevice, cuCtxGetDevice, int *)                                                           \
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
  X(memcpyAsync, cuMemcpyAsync, DevicePointer, DevicePointer, size_t, Handle)                      \
  X(pointerGetAttributes, cuPointerGetAttributes, unsigned, int *, void **, DevicePointer)         \
  X(streamGetCtx, cuStreamGetCtx, Handle, Handle *)                                                \
  X(streamIsCapturing, cuStreamIsCapturing, Handle, int *)                                         \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, int *)                                 \
  X(libraryLoadData, cuLibraryLoadData, Handle *, const void *, int *, void **, unsigned, int *,   \
    void **, unsigned)                                                                             \
  X(libraryUnload, cuLibraryUnload, Handle)                                                        \
  X(libraryGetKernel, cuLibraryGetKernel, Handle *, Handle, const char *)                          \
  X(kernelGetFunction, cuKernelGetFunction, Handle *, Handle)                                      \
  X(kernelSetAttribute, cuKernelSetAttribute, int, int, Handle, int)                               \
  X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, Handle, int, size_t)            \
  X(tensorMapEncode, cuTensorMapEncodeTiled, void *, int, uint32_t, void *, const uint64_t *,      \
    const uint64_t *, const uint32_t *, const uint32_t *, int, int, int, int)                      \
  X(launchKernel, cuLaunchKernelEx, const LaunchConfig *, Handle, void **, void **)                \
  X(eventCreate, cuEventCreate, Handle *, unsigned)                                                \
  X(eventDestroy, cuEventDestroy_v2, Handle)                                                       \
  X(eventRecord, cuEventRecord, Handle, Handle)                                                    \
  X(eventSynchronize, cuEventSynchronize, Handle)                                                  \
  X(eventElapsedTime, cuEventElapsedTime, float *, Handle, Handle)

struct Driver {
#define TILE_DECLARE(member, symbol, ...) Function<__VA_ARGS__> member{#symbol, nullptr};
  TILE_CUDA_FUNCTIONS(TILE_DECLARE)
#undef TILE_DECLARE
  int version = 0;
};

/// Loads and initialises the driver on first use. Throws an `Error` that says what is missing.
const Driver &driver();

[[noreturn]] void fail(const char *function, Result result);

template <typename... Parameters> void Function<Parameters...>::check(Result result) const {
  if (result != success)
    fail(name, result);
}

} // namespace tile::cuda
