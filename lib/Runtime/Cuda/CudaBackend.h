// A GPU: its memory and streams here, and its code in CudaExecutable.cpp.
#pragma once

#include "Context.h"
#include "tile/Runtime/Backend.h"

namespace tile::cuda {

inline DevicePointer addressOf(const void *pointer) {
  return std::bit_cast<DevicePointer>(pointer);
}

class CudaBackend final : public Backend {
public:
  explicit CudaBackend(int ordinal);

  Target target() const override { return {DeviceKind::Cuda, arch}; }
  std::string description() const override {
    return "cuda:" + std::to_string(ordinal) + " (" + model() + ")";
  }
  std::string model() const override;

  std::shared_ptr<void> allocate(size_t bytes) override;
  std::shared_ptr<void> allocateOn(Stream stream, size_t bytes) override;
  void releaseMemory() override;
  void clear(void *target, size_t bytes) override;
  void upload(void *target, const void *source, size_t bytes) override;
  void download(void *target, const void *source, size_t bytes) override;
  void copy(void *target, const void *source, size_t bytes, Stream stream) override;

  std::string assembler() const override;
  std::string assemble(const std::string &ptx) override;
  std::unique_ptr<Executable> load(const CompiledKernel &kernel) override;
  void synchronize() override;
  double time(const std::function<void()> &work, Stream stream) override;
  bool isCapturing(Stream stream) override;

  /// Ties a driver object to a shared pointer. Errors in releasing it are dropped, since at exit
  /// the driver may already be gone.
  template <typename Release>
  std::shared_ptr<void> own(void *object, Release release, Stream stream = {}) {
    if (!object)
      return nullptr;
    return {object, [this, release, stream](void *handle) {
              try {
                const ContextScope scope(contexts, stream.handle);
                const CaptureExemption exemption(api);
                release(handle);
              } catch (const Error &) { // NOLINT(bugprone-empty-catch)
              }
            }};
  }

  /// Where a kernel reports a failed assertion or check: host memory that the GPU writes to. A trap
  /// would ruin the context.
  std::shared_ptr<FaultRecord> openMailbox(const LaunchDescriptor &descriptor);

  Contexts contexts;
  const Driver &api;
  unsigned arch = 0, multiprocessors = 0, maxSharedBytes = 0;

private:
  struct Mailbox {
    std::shared_ptr<FaultRecord> record;
    LaunchDescriptor descriptor;
  };

  unsigned attribute(int which) const;
  Handle getPool();
  template <typename Attempt>
  void *allocateWith(const char *function, Stream stream, Attempt attempt);

  std::mutex mutex;
  std::atomic<Handle> pool = nullptr;
  std::vector<Mailbox> mailboxes;
};

} // namespace tile::cuda
