// Loading and launching on a GPU. Code is loaded as a library, which serves every context.
#include "../BlockGeometry.h"
#include "CudaBackend.h"

#include <cstring>

namespace tile::cuda {
namespace {

struct Code {
  std::shared_ptr<void> library;
  std::shared_ptr<AssertionRecord> assertions;
};

class CudaExecutable final : public Executable {
public:
  CudaExecutable(CudaBackend &gpu, const CompiledKernel &compiled)
      : Executable(compiled.descriptor), gpu(gpu), api(gpu.api) {
    const uint32_t shared = descriptor.sharedBytes * descriptor.maxProgramsPerBlock;
    if (shared > gpu.maxSharedBytes)
      throw Error("kernel '" + descriptor.entry + "' needs " + std::to_string(shared) +
                  " bytes of shared memory, but " + gpu.description() + " has " +
                  std::to_string(gpu.maxSharedBytes));
    const ContextScope scope(gpu.contexts);
    const CaptureExemption exemption(api);
    // A cubin from an assembler that is newer than the driver may be refused.
    if (compiled.binary.empty() || load(compiled.binary) != success)
      api.libraryLoadData.check(load(compiled.ptx));

    constexpr uint32_t defaultSharedLimit = 48 << 10;
    if (shared > defaultSharedLimit)
      api.kernelSetAttribute(functionMaxDynamicShared, static_cast<int>(shared), kernel,
                             gpu.contexts.device);
    if (descriptor.isPersistent)
      api.occupancy(&residentBlocks, function, static_cast<int>(descriptor.threadsPerProgram), shared);
    if (descriptor.hasAssertions)
      code->assertions = gpu.openMailbox(descriptor);
  }

  ~CudaExecutable() override {
    // Nothing says when the last graph that holds the kernel is gone.
    static std::vector<std::unique_ptr<Code>> pinned;
    static std::mutex mutex;
    if (const std::scoped_lock lock(mutex); isCaptured)
      pinned.push_back(std::move(code));
  }

  void launch(const LaunchRequest &request) const override {
    Handle stream = request.stream.handle;
    const ContextScope scope(gpu.contexts, stream);
    if (int status = 0; stream && !isCaptured.load(std::memory_order_relaxed) &&
                        api.streamIsCapturing.unchecked(stream, &status) == success && status)
      isCaptured = true;

    HiddenArguments hidden = hiddenArgumentsFor(request.grid);
    hidden.status = addressOf(code->assertions.get());
    std::shared_ptr<void> workspace;
    if (descriptor.workspaceBytes) {
      workspace = gpu.allocateOn(request.stream,
                                 descriptor.workspaceBytes *
                                     std::min(request.grid[0], programsPerWorkspace(descriptor)));
      if (!workspace)
        throw Error("cannot allocate the workspace of kernel '" + descriptor.entry +
                    "': out of memory");
      hidden.workspace = addressOf(workspace.get());
    }

    size_t bytes = descriptor.packedBytes();
    std::array<void *, 5> extra = {std::bit_cast<void *>(launchParamBufferPointer), request.packed,
                                   std::bit_cast<void *>(launchParamBufferSize), &bytes,
                                   std::bit_cast<void *>(launchParamEnd)};
    forEachBlockLaunch(descriptor, request.grid, gpu.multiprocessors, residentBlocks, [&](const BlockLaunch &part) {
      hidden.firstProgram = part.firstProgram;
      std::memcpy(request.packed + descriptor.hiddenOffset, &hidden, sizeof hidden);
      static constexpr LaunchAttribute overlap{launchAttributeProgrammatic, {1}};
      const LaunchConfig config{
          part.blocks, part.threads, descriptor.sharedBytes * part.programsPerBlock(),
          stream,      &overlap,     descriptor.awaitsPredecessor ? 1U : 0U};
      api.launchKernel(&config, kernel, nullptr, extra.data());
    });
  }

private:
  /// Asking for the function loads the code into the current context, so a fault shows here.
  Result load(const std::string &image) {
    Handle library = nullptr;
    Result result = api.libraryLoadData.unchecked(&library, image.c_str(), nullptr, nullptr, 0,
                                                  nullptr, nullptr, 0);
    code->library = gpu.own(result == success ? library : nullptr, api.libraryUnload.unchecked);
    if (result == success)
      result = api.libraryGetKernel.unchecked(&kernel, library, descriptor.entry.c_str());
    return result == success ? api.kernelGetFunction.unchecked(&function, kernel) : result;
  }

  CudaBackend &gpu;
  const Driver &api;
  std::unique_ptr<Code> code = std::make_unique<Code>();
  Handle kernel = nullptr, function = nullptr;
  int residentBlocks = 1;
  mutable std::atomic<bool> isCaptured = false;
};

} // namespace

std::unique_ptr<Executable> CudaBackend::load(const CompiledKernel &kernel) {
  return std::make_unique<CudaExecutable>(*this, kernel);
}

} // namespace tile::cuda
