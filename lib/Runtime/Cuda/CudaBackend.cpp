#include "CudaBackend.h"

#include <algorithm>
#include <utility>

namespace tile {
namespace cuda {

CudaBackend::CudaBackend(int ordinal)
    : Backend("cuda", ordinal), contexts(ordinal), api(contexts.api) {
  arch = 10 * attribute(attributeMajor) + attribute(attributeMinor);
  multiprocessors = attribute(attributeMultiprocessors);
  maxSharedBytes = attribute(attributeMaxSharedPerBlockOptIn);
  if (arch < 80)
    throw Error("CUDA device " + std::to_string(ordinal) + " is sm_" + std::to_string(arch) +
                "; Tile needs sm_80 or later");
}

unsigned CudaBackend::attribute(int which) const {
  int value = 0;
  api.deviceGetAttribute(&value, which, contexts.device);
  return value;
}

std::string CudaBackend::model() const {
  std::array<char, 256> name{};
  api.deviceGetName(name.data(), name.size(), contexts.device);
  return name.data();
}

/// A pool of our own, since the default one is the host's to configure.
Handle CudaBackend::getPool() {
  if (Handle known = pool.load(std::memory_order_acquire))
    return known;
  const std::scoped_lock lock(mutex);
  if (Handle made = nullptr; !pool) {
    const CaptureExemption exemption(api);
    const PoolProperties properties{.device = ordinal};
    api.memPoolCreate(&made, &properties);
    // Otherwise each synchronise gives the memory back.
    uint64_t threshold = ~uint64_t{0};
    api.memPoolSetAttribute(made, poolReleaseThreshold, &threshold);
    pool = made;
  }
  return pool;
}

/// Null if there is not enough memory, even with what the pool holds.
template <typename Attempt>
void *CudaBackend::allocateWith(const char *function, Stream stream, Attempt attempt) {
  const ContextScope scope(contexts, stream.handle);
  DevicePointer address = 0;
  Result result = attempt(&address);
  if (result == errorOutOfMemory && !isCapturing(stream)) {
    releaseMemory();
    result = attempt(&address);
  }
  if (result != success && result != errorOutOfMemory)
    fail(function, result);
  return result == success ? std::bit_cast<void *>(address) : nullptr;
}

std::shared_ptr<void> CudaBackend::allocate(size_t bytes) {
  void *memory = allocateWith(api.memAlloc.name, {}, [&](DevicePointer *address) {
    const CaptureExemption exemption(api);
    return api.memAlloc.unchecked(address, bytes);
  });
  return own(memory, [this](void *done) { api.memFree.unchecked(addressOf(done)); });
}

std::shared_ptr<void> CudaBackend::allocateOn(Stream stream, size_t bytes) {
  void *memory = allocateWith(api.memAllocFromPool.name, stream, [&](DevicePointer *address) {
    return api.memAllocFromPool.unchecked(address, bytes, getPool(), stream.handle);
  });
  return own(
      memory,
      [this, stream](void *done) { api.memFreeAsync.unchecked(addressOf(done), stream.handle); },
      stream);
}

void CudaBackend::releaseMemory() {
  const ContextScope scope(contexts);
  api.ctxSynchronize();
  api.memPoolTrimTo(getPool(), 0);
}

// Both may return before the data lands, and a non-blocking stream would not wait for it.
void CudaBackend::clear(void *target, size_t bytes) {
  const ContextScope scope(contexts);
  api.memset(addressOf(target), 0, bytes);
  api.streamSynchronize(nullptr);
}
void CudaBackend::upload(void *target, const void *source, size_t bytes) {
  const ContextScope scope(contexts);
  api.memcpyHtoD(addressOf(target), source, bytes);
  api.streamSynchronize(nullptr);
}

void CudaBackend::download(void *target, const void *source, size_t bytes) {
  const ContextScope scope(contexts);
  api.memcpyDtoH(target, addressOf(source), bytes);
}

void CudaBackend::copy(void *target, const void *source, size_t bytes, Stream stream) {
  const ContextScope scope(contexts, stream.handle);
  api.memcpyAsync(addressOf(target), addressOf(source), bytes, stream.handle);
}

void CudaBackend::synchronize() {
  const ContextScope scope(contexts);
  api.ctxSynchronize();
  if (Handle primary = contexts.knownPrimary(); primary && primary != scope.current) {
    const ContextScope other(api, {primary});
    api.ctxSynchronize();
  }
  const std::scoped_lock lock(mutex);
  for (const Mailbox &mailbox : mailboxes)
    if (mailbox.record->site)
      throw faultError(mailbox.descriptor, std::exchange(*mailbox.record, {}));
  std::erase_if(mailboxes, [](const Mailbox &mailbox) { return mailbox.record.use_count() == 1; });
}

double CudaBackend::time(const std::function<void()> &work, Stream stream) {
  const ContextScope scope(contexts, stream.handle);
  const CaptureExemption exemption(api);
  auto makeEvent = [&] {
    Handle event = nullptr;
    api.eventCreate(&event, 0);
    return own(event, api.eventDestroy.unchecked);
  };
  const std::shared_ptr<void> start = makeEvent(), stop = makeEvent();
  api.eventRecord(start.get(), stream.handle);
  work();
  api.eventRecord(stop.get(), stream.handle);
  api.eventSynchronize(stop.get());
  float milliseconds = 0;
  api.eventElapsedTime(&milliseconds, start.get(), stop.get());
  return milliseconds / 1e3;
}

bool CudaBackend::isCapturing(Stream stream) {
  const ContextScope scope(contexts, stream.handle);
  int status = 0;
  // The legacy stream fails while a stream that it would wait for is being captured.
  return api.streamIsCapturing.unchecked(stream.handle, &status) != success || status != 0;
}

std::shared_ptr<FaultRecord> CudaBackend::openMailbox(const LaunchDescriptor &descriptor) {
  // It is freed with its context, so that must be one that stays.
  const ContextScope scope(api, {contexts.primary()});
  void *memory = nullptr;
  api.memHostAlloc(&memory, sizeof(FaultRecord), hostAllocPortable | hostAllocDeviceMap);
  std::shared_ptr<FaultRecord> record(own(memory, api.memFreeHost.unchecked),
                                      new (memory) FaultRecord{});
  const std::scoped_lock lock(mutex);
  mailboxes.push_back({record, descriptor});
  return record;
}

} // namespace cuda

Backend &cudaBackend(int ordinal) {
  // Never destroyed, so that buffers and kernels in the host's static objects may outlive ours.
  static std::array<std::atomic<Backend *>, 256> backends{};
  static std::mutex mutex;
  std::atomic<Backend *> &slot = backends[std::min<size_t>(ordinal, backends.size() - 1)];
  if (Backend *known = slot.load(std::memory_order_acquire))
    return *known;
  const std::scoped_lock lock(mutex);
  if (!slot)
    slot = new cuda::CudaBackend(ordinal);
  return *slot;
}

Device Device::of(const void *address) {
  const cuda::Driver &api = cuda::driver();
  std::array attributes = {cuda::pointerMemoryType, cuda::pointerDeviceOrdinal};
  int type = 0, ordinal = 0;
  std::array<void *, 2> values = {&type, &ordinal};
  api.pointerGetAttributes(attributes.size(), attributes.data(), values.data(),
                           cuda::addressOf(address));
  return type > cuda::memoryTypeHost ? Device::cuda(ordinal) : cpu();
}

} // namespace tile
