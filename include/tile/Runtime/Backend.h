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
  /// The simulator then looks for races too.
  bool isChecked = false;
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
  explicit Backend(std::string type, int ordinal = 0) : type(std::move(type)), ordinal(ordinal) {}
  virtual ~Backend() = default;

  virtual Target target() const = 0;
  virtual std::string description() const { return type; }
  /// What it is, whichever number it has: results of tuning hold for one model.
  virtual std::string model() const { return toString(target()); }

  /// Memory aligned to 256 bytes, or null if there is not enough.
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  /// The same, made and later freed in the order of a stream's work.
  virtual std::shared_ptr<void> allocateOn(Stream, size_t bytes) { return allocate(bytes); }
  virtual void releaseMemory() {}
  virtual void clear(void *target, size_t bytes) = 0;
  virtual void upload(void *target, const void *source, size_t bytes) = 0;
  virtual void download(void *target, const void *source, size_t bytes) = 0;
  /// Within the device, in the order of a stream.
  virtual void copy(void *target, const void *source, size_t bytes, Stream) {
    upload(target, source, bytes);
  }

  /// For a GPU, the version of what turns PTX into its cubins, and that itself.
  virtual std::string assembler() const { return ""; }
  virtual std::string assemble(const std::string &ptx) { return ""; }
  virtual std::unique_ptr<Executable> load(const CompiledKernel &kernel) = 0;
  virtual void synchronize() = 0;
  /// By default, on the host's clock.
  virtual double time(const std::function<void()> &work, Stream);
  /// Whether work on the stream goes into a graph, and so must not be waited for.
  virtual bool isCapturing(Stream) { return false; }

  const std::string type;
  const int ordinal;
};

Backend &cudaBackend(int ordinal);
Backend &cpuBackend();
Backend &simBackend();
/// Null if no such device has been added.
Backend *findCustomBackend(std::string_view type, int ordinal);

/// Such as `program (1, 0, 0)`.
std::string describeProgram(std::array<uint32_t, 3> program);
/// The error for a fault that `program` ran into at `site`.
SourceError runtimeError(const Site &site, std::string_view what, std::array<uint32_t, 3> program);
/// Such as `at element 10 of 'x', which has 10`, for a place and an extent in bytes.
std::string describePlace(const LaunchDescriptor::Slot &buffer, int64_t offset, uint64_t extent);
SourceError faultError(const LaunchDescriptor &descriptor, const FaultRecord &record);

/// Turns PTX into a cubin with the driver's PTX compiler, or with nvJitLink where there is no
/// driver. Throws `NoAssembler` if neither is installed.
struct NoAssembler : Error {
  using Error::Error;
};
std::string assemblePtx(const std::string &ptx, unsigned arch);
/// What the same assembler says that one thread stores in spills.
size_t countSpilledBytes(const std::string &ptx, unsigned arch);

} // namespace tile
