// Which tiles `tile-strip-mine` loads or computes again in each loop, instead of staging them.
#pragma once

#include "tile/Analysis/Dependence.h"
#include "tile/Analysis/Recomputable.h"

namespace tile::ir {

/// The large loads whose memory stays unchanged until their last use, and the arithmetic on them
/// that costs at most `maxCost` simple ops.
DenseSet<Value> findReloadable(func::FuncOp kernel, unsigned chunkBits, unsigned maxCost,
                               const IndexAnalysis &indices, const DependenceAnalysis &dependences,
                               const Recomputable &recomputable);

} // namespace tile::ir
