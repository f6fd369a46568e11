// A GPU, through its primary context, which PyTorch and the CUDA runtime use too.
#include "../BlockGeometry.h"
#include "Driver.h"
#include "tile/Runtime/Backend.h"

#include <cstring>
#include <map>
#include <mutex>
#include <utility>

namespace tile {
namespace {

using namespace cuda;

DevicePointer addressOf(const void *pointer) { return std::bit_cast<DevicePointer>(pointer); }

/// Where a kernel reports a failed assertion: host memory that the GPU writes to. A trap would
/// ruin the context.
struct AssertionMailbox {
  std::shared_ptr<AssertionRecord> record;
  LaunchDescriptor descriptor;
};

class CudaBackend final : public Backend {
public:
  explicit CudaBackend(int ordinal)
      : Backend("cuda", ordinal), api(driver()), context(primaryContext(ordinal)) {
    api.deviceGet(&device, ordinal);
    arch = 10 * attribute(attributeMajor) + attribute(attributeMinor);
    multiprocessors = attribute(attributeMultiprocessors);
    if (arch < 80)
      throw Error("CUDA device " + std::to_string(ordinal) + " is sm_" + std::to_string(arch) +
                  "; Tile needs sm_80 or later");
  }

  Target target() const override { return {DeviceKind::Cuda, arch}; }

  std::string description() const override {
    std::array<char, 256> name{};
    api.deviceGetName(name.data(), name.size(), device);
    return "cuda:" + std::to_string(ordinal) + " (" + name.data() + ")";
  }

  std::shared_ptr<void> allocate(size_t bytes) override {
    void *memory = allocateWith(api.memAlloc.name, [&](DevicePointer *address) {
      return api.memAlloc.unchecked(address, bytes);
    });
    return own(memory, [this](void *done) { api.memFree.unchecked(addressOf(done)); });
  }

  std::shared_ptr<void> allocateOn(Stream stream, size_t bytes) override {
    void *memory = allocateWith(api.memAllocFromPool.name, [&](DevicePointer *address) {
      return api.memAllocFromPool.unchecked(address, bytes, getPool(), stream.handle);
    });
    return own(memory, [this, stream](void *done) {
      api.memFreeAsync.unchecked(addressOf(done), stream.handle);
    });
  }

  void releaseMemory() override {
    ContextScope scope(api, context);
    api.ctxSynchronize();
    api.memPoolTrimTo(getPool(), 0);
  }

  // Both may return before the data lands, and a non-blocking stream would not wait for it.
  void clear(void *target, size_t bytes) override {
    ContextScope scope(api, context);
    api.memset(addressOf(target), 0, bytes);
    api.streamSynchronize(nullptr);
  }
  void upload(void *target, const void *source, size_t bytes) override {
    ContextScope scope(api, context);
    api.memcpyHtoD(addressOf(target), source, bytes);
    api.streamSynchronize(nullptr);
  }

  void download(void *target, const void *source, size_t bytes) override {
    ContextScope scope(api, context);
    api.memcpyDtoH(target, addressOf(source), bytes);
  }

  std::unique_ptr<Executable> load(CompiledKernel kernel) override;

  void synchronize() override {
    ContextScope scope(api, context);
    api.ctxSynchronize();
    std::scoped_lock lock(mailboxMutex);
    for (const AssertionMailbox &mailbox : mailboxes)
      if (mailbox.record->site)
        throw assertionError(mailbox.descriptor, std::exchange(*mailbox.record, {}));
    std::erase_if(mailboxes,
                  [](const AssertionMailbox &mailbox) { return mailbox.record.use_count() == 1; });
  }

  double time(const std::function<void()> &work) override {
    ContextScope scope(api, context);
    auto makeEvent = [&] {
      Handle event = nullptr;
      api.eventCreate(&event, 0);
      return own(event, api.eventDestroy.unchecked);
    };
    std::shared_ptr<void> start = makeEvent(), stop = makeEvent();
    api.eventRecord(start.get(), nullptr);
    work();
    api.eventRecord(stop.get(), nullptr);
    api.eventSynchronize(stop.get());
    float milliseconds = 0;
    api.eventElapsedTime(&milliseconds, start.get(), stop.get());
    return milliseconds / 1e3;
  }

  /// Ties a driver object to a shared pointer. Errors in releasing it are dropped, since at exit
  /// the driver may already be gone.
  template <typename Release> std::shared_ptr<void> own(void *object, Release release) {
    if (!object)
      return nullptr;
    return {object, [this, release](void *handle) {
              ContextScope scope(api, context);
              release(handle);
            }};
  }

  std::shared_ptr<AssertionRecord> openMailbox(const LaunchDescriptor &descriptor) {
    void *memory = nullptr;
    api.memHostAlloc(&memory, sizeof(AssertionRecord), hostAllocPortable | hostAllocDeviceMap);
    std::shared_ptr<AssertionRecord> record(own(memory, api.memFreeHost.unchecked),
                                            new (memory) AssertionRecord{});
    std::scoped_lock lock(mailboxMutex);
    mailboxes.push_back({record, descriptor});
    return record;
  }

  unsigned attribute(int which) const {
    int value = 0;
    api.deviceGetAttribute(&value, which, device);
    return value;
  }

  const Driver &api;
  Handle context;
  unsigned multiprocessors = 0;

private:
  /// A pool of our own, since the default one is the host's to configure.
  Handle getPool() {
    std::call_once(hasPool, [&] {
      const PoolProperties properties{.device = ordinal};
      api.memPoolCreate(&pool, &properties);
      // Otherwise each synchronise gives the memory back.
      uint64_t threshold = ~uint64_t{0};
      api.memPoolSetAttribute(pool, poolReleaseThreshold, &threshold);
    });
    return pool;
  }

  /// Null if there is not enough memory, even with what the pool holds.
  template <typename Attempt> void *allocateWith(const char *function, Attempt attempt) {
    ContextScope scope(api, context);
    DevicePointer address = 0;
    Result result = attempt(&address);
    if (result == errorOutOfMemory) {
      releaseMemory();
      result = attempt(&address);
    }
    if (result != success && result != errorOutOfMemory)
      fail(function, result);
    return result == success ? std::bit_cast<void *>(address) : nullptr;
  }

  int device = 0;
  unsigned arch = 0;
  std::once_flag hasPool;
  Handle pool = nullptr;
  std::mutex mailboxMutex;
  std::vector<AssertionMailbox> mailboxes;
};

class CudaExecutable final : public Executable {
public:
  CudaExecutable(CudaBackend &gpu, CompiledKernel kernel)
      : Executable(std::move(kernel.descriptor)), gpu(gpu) {
    const Driver &api = gpu.api;
    ContextScope scope(api, gpu.context);
    std::array<char, 4096> log{};
    std::array options = {jitErrorLogBuffer, jitErrorLogBytes};
    std::array<void *, 2> values = {log.data(), std::bit_cast<void *>(log.size())};
    Handle handle = nullptr;
    Result result = api.moduleLoadDataEx.unchecked(&handle, kernel.ptx.c_str(), options.size(),
                                                   options.data(), values.data());
    if (result != success && log[0])
      throw Error("the CUDA driver cannot assemble kernel '" + descriptor.entry +
                  "': " + log.data());
    api.moduleLoadDataEx.check(result);
    module = gpu.own(handle, api.moduleUnload.unchecked);
    api.moduleGetFunction(&function, handle, descriptor.entry.c_str());

    constexpr uint32_t defaultSharedLimit = 48 << 10;
    if (uint32_t shared = descriptor.sharedBytes * descriptor.maxProgramsPerBlock;
        shared > defaultSharedLimit)
      api.funcSetAttribute(function, functionMaxDynamicShared, static_cast<int>(shared));
    if (descriptor.hasAssertions)
      assertions = gpu.openMailbox(descriptor);
  }

  void launch(const LaunchRequest &request) const override {
    const Driver &api = gpu.api;
    ContextScope scope(api, gpu.context);
    Handle stream = request.stream.handle;
    HiddenArguments hidden = hiddenArgumentsFor(request.grid);
    hidden.status = addressOf(assertions.get());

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
    forEachBlockLaunch(descriptor, request.grid, gpu.multiprocessors, [&](const BlockLaunch &part) {
      hidden.firstProgram = part.firstProgram;
      std::memcpy(request.packed + descriptor.hiddenOffset, &hidden, sizeof hidden);
      api.launchKernel(function, part.blocks[0], part.blocks[1], part.blocks[2], part.threads[0],
                       part.threads[1], part.threads[2],
                       descriptor.sharedBytes * part.programsPerBlock(), stream, nullptr,
                       extra.data());
    });
  }

private:
  CudaBackend &gpu;
  std::shared_ptr<void> module;
  Handle function = nullptr;
  std::shared_ptr<AssertionRecord> assertions;
};

std::unique_ptr<Executable> CudaBackend::load(CompiledKernel kernel) {
  return std::make_unique<CudaExecutable>(*this, std::move(kernel));
}

} // namespace

Backend &cudaBackend(int ordinal) {
  // Never destroyed, so that buffers and kernels in the host's static objects may outlive ours.
  static auto &backends = *new std::map<int, CudaBackend>;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  return backends.try_emplace(ordinal, ordinal).first->second;
}

} // namespace tile
