// The interface behind `Device`, with one implementation for each kind of device.
#pragma once

#include "tile/Runtime/KernelSource.h"

namespace tile {

struct LaunchRequest {
  Grid grid;
  /// `LaunchDescriptor::packedBytes()` bytes. The hidden arguments are left to the executable.
  std::byte *packed;
  /// One for each of `LaunchDescriptor::parameters`.
  const Argument *const *arguments;
  Stream stream;
};

/// A compiled kernel, loaded on one device.
class Executable {
public:
  explicit Executable(LaunchDescriptor descriptor) : descriptor(std::move(descriptor)) {}
  virtual ~Executable() = default;
  /// The grid is in range and not empty.
  virtual void launch(const LaunchRequest &request) const = 0;

  const LaunchDescriptor descriptor;
};

class Backend {
public:
  virtual ~Backend() = default;

  virtual Target target() const = 0;
  virtual std::string description() const = 0;

  /// Memory aligned to 256 bytes, or null if there is not enough.
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  virtual void clear(void *target, size_t bytes) = 0;
  virtual void upload(void *target, const void *source, size_t bytes) = 0;
  virtual void download(void *target, const void *source, size_t bytes) = 0;

  virtual std::unique_ptr<Executable> load(CompiledKernel kernel) = 0;
  virtual void synchronize() = 0;
  virtual double time(const std::function<void()> &work) = 0;
};

Backend &cudaBackend(int ordinal);
Backend &cpuBackend();
Backend &simBackend();

/// The error for a fault that `program` ran into at `site`.
SourceError runtimeError(const Site &site, std::string_view what, std::array<uint32_t, 3> program);
SourceError assertionError(const LaunchDescriptor &descriptor, const AssertionRecord &record);

/// Turns PTX into a cubin with nvJitLink, or with the driver where that is not installed.
std::string assemblePtx(const std::string &ptx, unsigned arch);

} // namespace tile
