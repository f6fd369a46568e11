// Loading and launching on a GPU. Code is loaded as a library, which serves every context.
#include "../BlockGeometry.h"
#include "../TensorMaps.h"
#include "CudaBackend.h"

#include <cstring>

namespace tile::cuda {
namespace {

struct Code {
  std::shared_ptr<void> library;
  std::shared_ptr<FaultRecord> faults;
  std::shared_ptr<void> mapBase;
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
      api.occupancy(&residentBlocks, function, static_cast<int>(descriptor.threadsPerProgram),
                    shared);
    if (!descriptor.tensorMaps.empty()) {
      code->mapBase = gpu.allocate(TensorMap::bytes);
      if (!code->mapBase)
        throw Error("cannot load kernel '" + descriptor.entry + "': out of memory");
    }
    if (descriptor.hasAssertions)
      code->faults = gpu.openMailbox(descriptor);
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
    hidden.status = addressOf(code->faults.get());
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
    forEachBlockLaunch(
        descriptor, request.grid, gpu.multiprocessors, residentBlocks,
        [&](const BlockLaunch &part) {
          hidden.firstProgram = part.firstProgram;
          std::memcpy(request.packed + descriptor.hiddenOffset, &hidden, sizeof hidden);
          static constexpr LaunchAttribute overlap{launchAttributeProgrammatic, {1}};
          const LaunchConfig config{
              part.blocks, part.threads, descriptor.sharedBytes * part.programsPerBlock(),
              stream,      &overlap,     descriptor.awaitsPredecessor ? 1U : 0U};
          if (descriptor.tensorMaps.empty())
            api.launchKernel(&config, kernel, nullptr, extra.data());
          else
            launchWithMaps(config, request.packed);
        });
  }

private:
  /// Where the aligned maps go among the parameters depends on the GPU, so the driver places each.
  void launchWithMaps(const LaunchConfig &config, std::byte *packed) const {
    void *base = code->mapBase.get();
    alignas(TensorMap::alignment)
        std::array<std::array<std::byte, TensorMap::bytes>, LaunchDescriptor::maxTensorMaps>
            maps;
    for (size_t i = 0; i < descriptor.tensorMaps.size(); ++i) {
      const TensorMapShape shape = getShape(descriptor.tensorMaps[i], descriptor, packed);
      constexpr std::array<uint32_t, 4> steps = {1, 1, 1, 1};
      const int swizzle = std::countr_zero(shape.box[0] / 16);
      // Fetching ahead into L2 pays only where rows do not straddle its lines.
      const int promotion = shape.strides[0] % 128 ? tensorMapPromote128 : tensorMapPromote256;
      api.tensorMapEncode(&maps.at(i), tensorMapBytes, steps.size(), base, shape.sizes.data(),
                          shape.strides.data(), shape.box.data(), steps.data(), 0, swizzle,
                          promotion, 0);
    }
    thread_local std::vector<void *> parameters;
    parameters.clear();
    for (const LaunchDescriptor::Slot &slot : descriptor.parameters)
      parameters.push_back(packed + slot.offset);
    for (size_t i = 0; i < descriptor.extents.size(); ++i)
      parameters.push_back(packed + descriptor.extentsOffset() + i * sizeof(uint64_t));
    for (size_t offset = 0; offset < sizeof(HiddenArguments);
         offset +=
         offset < offsetof(HiddenArguments, programs) ? sizeof(uint64_t) : sizeof(uint32_t))
      parameters.push_back(packed + descriptor.hiddenOffset + offset);
    parameters.insert(parameters.end(), {static_cast<void *>(&base), maps.data()});
    api.launchKernel(&config, kernel, parameters.data(), nullptr);
  }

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
