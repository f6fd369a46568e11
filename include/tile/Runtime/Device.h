// Where buffers live and kernels run.
#pragma once

#include "tile/Runtime/Error.h"

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace tile {

class Backend;

enum class DeviceKind : uint8_t { Cuda, Cpu, Sim };

/// A `CUstream` or `cudaStream_t`; null is the default stream. Host devices ignore it.
struct Stream {
  void *handle = nullptr;
};

/// A handle, cheap to copy. Devices live as long as the process.
class TILE_API Device {
public:
  explicit Device(Backend &backend) : impl(&backend) {}

  /// Throws an `Error` that names the cause when the driver or the GPU is missing.
  static Device cuda(int ordinal = 0);
  /// The host's cores, running SIMD code.
  static Device cpu();
  /// The GPU's per-thread code, run on the host with every access checked.
  static Device sim();
  /// The first GPU if there is one, and the CPU otherwise.
  static Device automatic();
  /// `auto`, `cuda`, `cuda:N`, `cpu` or `sim`.
  static Device named(std::string_view name);

  DeviceKind kind() const;
  /// Such as `cuda:0 (NVIDIA H200)`.
  std::string description() const;

  /// Waits for all launches, and throws if a `device_assert` failed in one of them.
  void synchronize() const;
  /// The seconds that the device spends on the launches that `work` makes on the default stream.
  double time(const std::function<void()> &work) const;

  Backend &backend() const { return *impl; }
  bool operator==(const Device &) const = default;

private:
  Backend *impl;
};

/// Limits the threads of `Device::cpu()`. 0, the default, is one for each core that the process may
/// run on. Call it while no CPU launch is running.
TILE_API void setCpuThreads(unsigned count);

} // namespace tile
