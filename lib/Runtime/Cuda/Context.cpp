#include "Context.h"

#include "tile/Runtime/Error.h"

#include <string>

namespace tile::cuda {

Contexts::Contexts(int ordinal) : api(driver()), ordinal(ordinal) {
  int count = 0;
  api.deviceGetCount(&count);
  if (ordinal < 0 || ordinal >= count)
    throw Error("there is no CUDA device " + std::to_string(ordinal) + "; the driver has " +
                std::to_string(count));
  api.deviceGet(&device, ordinal);
  // If the host has started it, it costs nothing, and launches can then recognise it.
  unsigned flags = 0;
  int isActive = 0;
  api.primaryCtxGetState(device, &flags, &isActive);
  if (isActive)
    primary();
}

Handle Contexts::primary() {
  const std::scoped_lock lock(mutex);
  if (Handle context = nullptr; !knownPrimary()) {
    api.primaryCtxRetain(&context, device);
    retained.store(context, std::memory_order_release);
  }
  return knownPrimary();
}

void ContextScope::choose(Contexts &contexts, Handle stream) {
  if (Handle owner = nullptr; isOwnStream(stream)) {
    api.streamGetCtx(stream, &owner);
    enter(owner);
  }
  int device = -1;
  if (current && (current == contexts.knownPrimary() ||
                  (api.ctxGetDevice.unchecked(&device) == success && device == contexts.device)))
    return;
  if (!isOwnStream(stream))
    return enter(contexts.primary());
  if (previous)
    api.ctxSetCurrent.unchecked(previous);
  throw Error("the stream does not belong to cuda:" + std::to_string(contexts.ordinal) +
              ", where the data is");
}

/// A failure shows in the next driver call.
void ContextScope::enter(Handle context) {
  if (context == current)
    return;
  api.ctxSetCurrent.unchecked(context);
  previous = current;
  current = context;
}

} // namespace tile::cuda
