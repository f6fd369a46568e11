#include "HostBackend.h"

#include "tile/Runtime/HostCalls.h"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

namespace tile {

std::shared_ptr<void> HostBackend::allocate(size_t bytes) {
  // Large buffers are streamed through, where huge pages save most TLB misses and page faults.
  constexpr size_t hugePage = size_t{2} << 20;
  const size_t alignment = bytes >= 2 * hugePage ? hugePage : 256;
  void *memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0)
    return nullptr;
  if (alignment == hugePage)
    madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, std::free};
}

void HostBackend::clear(void *target, size_t bytes) { std::memset(target, 0, bytes); }
void HostBackend::upload(void *target, const void *source, size_t bytes) {
  std::memcpy(target, source, bytes);
}
void HostBackend::download(void *target, const void *source, size_t bytes) {
  std::memcpy(target, source, bytes);
}

thread_local KernelExit *KernelExit::current = nullptr;

void host::failAssertion(uint32_t site, uint32_t x, uint32_t y, uint32_t z) {
  reportAccess(site, x, y, z, 0, 0, 0);
  KernelExit::current->leave();
}

void host::reportAccess(uint32_t site, uint32_t x, uint32_t y, uint32_t z, uint64_t parameter,
                        int64_t offset, uint64_t extent) {
  if (FaultRecord &first = KernelExit::current->fault; !first.site)
    first = {site, {x, y, z}, parameter, offset, extent};
}

} // namespace tile
