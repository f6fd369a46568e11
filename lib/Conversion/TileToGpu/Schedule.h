// The order in which a block's loads are issued. The assembler would find it by itself, but it does
// not move code across the branches at the edge of a mask.
#pragma once

#include "Common/Dialects.h"

namespace tile::ir {

struct LoadGroup {
  /// Side by side, and independent of each other.
  SmallVector<LoadOp> loads;
  /// Set if the loads only feed arithmetic and this store, while a row fills the registers. They
  /// are then taken a vector at a time.
  StoreOp slicedUntil;
};

/// Reorders the block, and returns the groups, each under its first load.
DenseMap<Operation *, LoadGroup> scheduleLoads(Block &block);

} // namespace tile::ir
