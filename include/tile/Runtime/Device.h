// Where buffers live and kernels run.
#pragma once

#include "tile/Runtime/Error.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tile {

class Backend;

enum class DeviceKind : uint8_t { Cuda, Cpu, Sim, Custom };

/// A `CUstream` or `cudaStream_t`; null is the default stream. Host devices ignore it.
struct Stream {
  void *handle = nullptr;
};

/// The memory of a device that Tile has no code for. Operators reach it through their own launchers
/// and fallbacks.
struct CustomDevice {
  /// Null if there is not enough memory.
  std::function<std::shared_ptr<void>(size_t bytes)> allocate;
  std::function<void(void *target, const void *source, size_t bytes)> upload, download;
  /// May be left out.
  std::function<void()> synchronize;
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
  /// `auto`, `cuda`, `cuda:N`, `cpu`, `sim`, or a type that was added, with or without `:N`.
  static Device named(std::string_view name);
  /// The GPU that an address is on, or the CPU. It needs the driver.
  static Device of(const void *address);
  /// Adds a device of a new type such as `npu`, or one more of that type.
  static Device add(const std::string &type, CustomDevice device);

  DeviceKind kind() const;
  /// `cuda`, `cpu`, `sim`, or the type that it was added with.
  const std::string &type() const;
  /// Its number among the devices of its type.
  int ordinal() const;
  /// Such as `cuda:0 (NVIDIA H200)`.
  std::string description() const;

  /// Waits for all launches, and throws if a `device_assert` or a bounds check failed in one of
  /// them.
  void synchronize() const;
  /// The seconds that the device spends on the launches that `work` makes on the default stream.
  double time(const std::function<void()> &work) const;

  /// Gives the driver back the memory of freed tensors, which is otherwise kept for new ones.
  void releaseMemory() const;

  Backend &backend() const { return *impl; }
  bool operator==(const Device &) const = default;

private:
  Backend *impl;
};

/// Limits the threads of `Device::cpu()`. 0, the default, is one for each core that the process may
/// run on. Call it while no CPU launch is running.
TILE_API void setCpuThreads(unsigned count);

} // namespace tile
