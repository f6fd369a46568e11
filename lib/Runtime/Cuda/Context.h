// Which CUDA context a call runs in.
#pragma once

#include "Driver.h"

#include <atomic>
#include <mutex>

namespace tile::cuda {

/// The contexts of one device. The caller's own are used as they are, and the primary one, which
/// PyTorch and the CUDA runtime share, is only started for a thread that has none on this device.
class Contexts {
public:
  explicit Contexts(int ordinal);

  /// It is never released, since the last release would reset it.
  Handle primary();
  /// Null until `primary` has been called.
  Handle knownPrimary() const { return retained.load(std::memory_order_acquire); }

  const Driver &api;
  const int ordinal;
  int device = 0;

private:
  std::atomic<Handle> retained = nullptr;
  std::mutex mutex;
};

/// Makes a context of the device current, and gives the thread its own back afterwards if it had
/// one.
class ContextScope {
public:
  /// The stream's context; for a default stream the current one, or else the primary one.
  explicit ContextScope(Contexts &contexts, Handle stream = nullptr) : api(contexts.api) {
    api.ctxGetCurrent.unchecked(&current);
    if (!current || current != contexts.knownPrimary() || isOwnStream(stream))
      choose(contexts, stream);
  }
  struct Exactly {
    Handle context;
  };
  ContextScope(const Driver &api, Exactly wanted) : api(api) {
    api.ctxGetCurrent.unchecked(&current);
    enter(wanted.context);
  }
  ~ContextScope() {
    if (previous)
      api.ctxSetCurrent.unchecked(previous);
  }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;

  Handle current = nullptr;

private:
  void choose(Contexts &contexts, Handle stream);
  void enter(Handle context);

  const Driver &api;
  Handle previous = nullptr;
};

/// Lets this thread load code and allocate while a graph is being captured, on any thread. None of
/// that is part of a graph, and by default it would spoil the capture.
class CaptureExemption {
public:
  explicit CaptureExemption(const Driver &api) : api(api) {
    api.exchangeCaptureMode.unchecked(&mode);
  }
  ~CaptureExemption() { api.exchangeCaptureMode.unchecked(&mode); }
  CaptureExemption(const CaptureExemption &) = delete;
  CaptureExemption &operator=(const CaptureExemption &) = delete;

private:
  const Driver &api;
  int mode = captureModeRelaxed;
};

} // namespace tile::cuda
