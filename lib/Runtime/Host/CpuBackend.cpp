// Spreads the programs of a launch over the host's cores.
#include "../BlockGeometry.h"
#include "HostBackend.h"
#include "HostCode.h"
#include "tile/Runtime/HostCalls.h"

#include <atomic>
#include <cstring>

#include <omp.h>

namespace tile {
namespace {

/// The work, in `LaunchDescriptor::work` units, that pays for handing a share to another thread.
constexpr double workPerThread = 1 << 16;

class CpuBackend final : public HostBackend {
public:
  CpuBackend() : HostBackend("cpu") {}

  Target target() const override { return {DeviceKind::Cpu, hostCpuLevel()}; }
  std::unique_ptr<Executable> load(const CompiledKernel &kernel) override;

  /// OpenMP counts only the cores in the process's affinity mask.
  int64_t countThreads() const {
    static const int64_t cores = omp_get_num_procs();
    return threadLimit ? std::min<int64_t>(threadLimit, cores) : cores;
  }

  unsigned threadLimit = 0;
};

CpuBackend &theCpu() {
  static CpuBackend cpu;
  return cpu;
}

/// The calling thread's scratch memory. Tiles live here and not on the stack, which may be small.
std::byte *scratchMemory(size_t bytes) {
  thread_local std::shared_ptr<void> memory;
  thread_local size_t capacity = 0;
  if (bytes > capacity) {
    std::shared_ptr<void> larger = theCpu().allocate(bytes);
    if (!larger)
      throw Error("cannot allocate " + std::to_string(bytes) + " bytes of scratch memory");
    memory = std::move(larger);
    capacity = bytes;
  }
  return static_cast<std::byte *>(memory.get());
}

class CpuExecutable final : public Executable {
public:
  explicit CpuExecutable(const CompiledKernel &kernel)
      : Executable(kernel.descriptor), code(loadHostCode(kernel)) {}

  void launch(const LaunchRequest &request) const override {
    HiddenArguments hidden = hiddenArgumentsFor(request.grid);
    std::memcpy(request.packed + descriptor.hiddenOffset, &hidden, sizeof hidden);
    const int64_t programs = request.grid[0] * request.grid[1] * request.grid[2];

    const double worthwhile =
        static_cast<double>(programs) * static_cast<double>(descriptor.work) / workPerThread;
    if (worthwhile < 2 || programs == 1)
      return run(request.packed, 0, programs);
    spread(request.packed, programs,
           static_cast<int>(std::min(
               worthwhile, static_cast<double>(std::min(theCpu().countThreads(), programs)))));
  }

private:
  /// Equal shares keep each thread on the same data from launch to launch. Programs that wait for
  /// each other, or whose work is unknown, are instead taken from a queue in rising order.
  void spread(const std::byte *packed, int64_t programs, int threads) const {
    const bool isQueued = descriptor.waits || descriptor.work >= unknownWork;
    std::atomic<int64_t> next = 0;
    std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
    try {
      const int64_t batch =
          descriptor.waits ? 1 : cdiv(programs, int64_t{isQueued ? 16 : 1} * omp_get_num_threads());
      for (int64_t begin = isQueued ? next.fetch_add(batch) : omp_get_thread_num() * batch;
           begin < programs; begin = isQueued ? next.fetch_add(batch) : programs)
        run(packed, begin, std::min(programs, begin + batch));
    } catch (...) {
      next = programs;
#pragma omp critical
      failure = std::current_exception();
    }
    if (failure)
      std::rethrow_exception(failure);
  }

  void run(const std::byte *packed, int64_t begin, int64_t end) const {
    auto entry = reinterpret_cast<host::CpuEntry>(code.get());
    std::byte *scratch =
        descriptor.workspaceBytes ? scratchMemory(descriptor.workspaceBytes) : nullptr;
    if (!descriptor.hasAssertions)
      return entry(packed, begin, end, scratch);
    KernelExit exit;
    exit.run(entry, packed, begin, end, scratch);
    if (exit.fault.site)
      throw faultError(descriptor, exit.fault);
  }

  std::shared_ptr<void> code;
};

std::unique_ptr<Executable> CpuBackend::load(const CompiledKernel &kernel) {
  return std::make_unique<CpuExecutable>(kernel);
}

} // namespace

Backend &cpuBackend() { return theCpu(); }
void setCpuThreads(unsigned count) { theCpu().threadLimit = count; }

} // namespace tile
