// What stayed slow in a kernel and why, in its author's terms.
#pragma once

#include "tile/Analysis/IndexAnalysis.h"

namespace tile::ir {

/// How wide an access can be, or why it stays scalar.
std::string explainAccess(const IndexAnalysis &indices, AccessOpInterface access);

struct Remark {
  Location location;
  std::string message;
};

/// Expects a kernel, or its loader, with layouts.
SmallVector<Remark> findSlowSpots(func::FuncOp kernel);

} // namespace tile::ir
