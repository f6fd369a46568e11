// What the CPU and the simulator share: host memory, and launches that finish before they return.
#pragma once

#include "tile/Runtime/Backend.h"

#include <csetjmp>

namespace tile {

class HostBackend : public Backend {
public:
  using Backend::Backend;

  std::shared_ptr<void> allocate(size_t bytes) override;
  void clear(void *target, size_t bytes) override;
  void upload(void *target, const void *source, size_t bytes) override;
  void download(void *target, const void *source, size_t bytes) override;
  void synchronize() override {}
};

/// A way out of generated code. That code has no unwind tables and owns nothing, so it is left by
/// `longjmp` and not by an exception.
struct KernelExit {
  /// Calls `entry`, which may be left through `leave`.
  template <typename Entry, typename... Arguments> void run(Entry entry, Arguments... arguments) {
    current = this;
    if (_setjmp(target) == 0)
      entry(arguments...);
  }

  [[noreturn]] void leave() { _longjmp(target, 1); }

  /// That of the code running on this thread.
  static thread_local KernelExit *current;

  std::jmp_buf target;
  FaultRecord fault{};
};

} // namespace tile
