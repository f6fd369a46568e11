// The lowerings of the ops in ThreadMatrixOps.td. Each returns the results of `op`, or nothing for
// any other op.
#pragma once

#include "Common/Host.h"

namespace tile::ir {

std::optional<SmallVector<Value>> lowerMatrixOpToNvvm(Builder &b, Operation *op, unsigned arch);
std::optional<SmallVector<Value>> lowerMatrixOpToSim(Builder &b, Operation *op, SiteTable &sites);

} // namespace tile::ir
