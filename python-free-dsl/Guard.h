// The way into a `Frontend`'s program: one thread at a time, with faults turned into `Error`s.
#pragma once

#include "Evaluator/Evaluator.h"
#include "Frontend.h"
#include "tile/Runtime/Stack.h"

namespace tile::dsl {

template <typename Action> auto Frontend::guarded(Action action) {
  std::scoped_lock lock(mutex);
  try {
    return withLargeStack(action);
  } catch (const EvaluationError &error) {
    if (error.chain.empty() || error.chain.front().file->path() == "<expression>")
      throw Error(error.message + (error.chain.empty() ? "" : formatContext(error.chain.front())));
    throw SourceError(formatDiagnostic("error", error.message, error.chain));
  } catch (const Complaint &complaint) {
    throw Error(complaint.message);
  }
}

} // namespace tile::dsl
