// Spreads the programs of a launch over the host's cores.
#include "../BlockGeometry.h"
#include "HostBackend.h"
#include "tile/Runtime/HostCalls.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <cstring>
#include <mutex>

namespace tile {
namespace {

/// The work, in `LaunchDescriptor::work` units, that pays for handing a share to another thread.
constexpr double workPerThread = 1 << 17;

class CpuBackend final : public HostBackend {
public:
  Target target() const override { return {DeviceKind::Cpu, 0}; }
  std::string description() const override { return "cpu"; }
  std::unique_ptr<Executable> load(CompiledKernel kernel) override;

  void setThreads(unsigned count) {
    // oneTBB's default counts only the cores in the process's affinity mask.
    int cores = tbb::info::default_concurrency();
    threads = count ? std::min<int64_t>(count, cores) : cores;
    arena = std::make_unique<tbb::task_arena>(static_cast<int>(threads));
  }

  int64_t threads = 1;
  /// It starts its workers on first use.
  std::unique_ptr<tbb::task_arena> arena;
};

CpuBackend &theCpu() {
  static CpuBackend &cpu = *[] {
    auto *backend = new CpuBackend;
    backend->setThreads(0);
    return backend;
  }();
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
  explicit CpuExecutable(CompiledKernel kernel) : Executable(std::move(kernel.descriptor)), code(std::move(kernel.hostEntry)) {}

  void launch(const LaunchRequest &request) const override {
    HiddenArguments hidden = hiddenArgumentsFor(request.grid);
    std::memcpy(request.packed + descriptor.hiddenOffset, &hidden, sizeof hidden);
    const int64_t programs = request.grid[0] * request.grid[1] * request.grid[2];

    CpuBackend &cpu = theCpu();
    double worthwhile = static_cast<double>(programs) * static_cast<double>(descriptor.work) / workPerThread;
    auto threads = static_cast<int64_t>(std::min(worthwhile, static_cast<double>(std::min(cpu.threads, programs))));
    if (threads <= 1)
      return run(request.packed, 0, programs);

    // Equal shares keep each thread on the same data from launch to launch. Programs that wait for
    // each other, or whose work is unknown, are instead taken from a queue in rising order.
    const bool isQueued = descriptor.waits || descriptor.work >= unknownWork;
    const int64_t batch = descriptor.waits ? 1 : cdiv(programs, isQueued ? 16 * threads : threads);
    std::atomic<int64_t> next = 0;
    auto work = [&](int64_t thread) {
      for (int64_t begin = isQueued ? next.fetch_add(batch) : thread * batch; begin < programs; begin = isQueued ? next.fetch_add(batch) : programs)
        run(request.packed, begin, std::min(programs, begin + batch));
    };
    cpu.arena->execute([&] { tbb::parallel_for(int64_t{0}, threads, work, tbb::static_partitioner()); });
  }

private:
  void run(const std::byte *packed, int64_t begin, int64_t end) const {
    auto entry = reinterpret_cast<host::CpuEntry>(code.get());
    std::byte *scratch = descriptor.workspaceBytes ? scratchMemory(descriptor.workspaceBytes) : nullptr;
    if (!descriptor.hasAssertions)
      return entry(packed, begin, end, scratch);
    KernelExit exit;
    if (!exit.run(entry, packed, begin, end, scratch))
      throw assertionError(descriptor, exit.assertion);
  }

  std::shared_ptr<void> code;
};

std::unique_ptr<Executable> CpuBackend::load(CompiledKernel kernel) { return std::make_unique<CpuExecutable>(std::move(kernel)); }

} // namespace

Backend &cpuBackend() { return theCpu(); }
void setCpuThreads(unsigned count) { theCpu().setThreads(count); }

} // namespace tile
