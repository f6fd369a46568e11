// The tiles that are cheaper to compute again, in another layout or chunk, than to move or keep.
#pragma once

#include "tile/Dialect/Tile.h"

namespace tile::ir {

/// Index arithmetic: the integers, pointers and masks made from scalars and `tile.arange` alone,
/// and uniform tiles of any type.
class Recomputable {
public:
  explicit Recomputable(Operation *kernel);
  bool contains(Value value) const { return depths.contains(value); }
  /// Whether the one result of `op` is recomputable.
  bool contains(Operation *op) const {
    return op->getNumResults() == 1 && contains(op->getResult(0));
  }

private:
  DenseMap<Value, unsigned> depths;
};

} // namespace tile::ir
