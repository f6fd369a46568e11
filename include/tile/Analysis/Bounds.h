// Whether an access stays inside its buffer in all programs of one launch.
//
// A launch knows the grid, the strides and the lengths, so most addresses are linear in the
// program's number, the loop counters and the place in the tile, and so are their masks.
#pragma once

#include "tile/Dialect/Tile.h"
#include "tile/Runtime/Argument.h"
#include "tile/Runtime/Grid.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile::ir {

/// The accesses of a kernel that are not to scratch memory. Their numbers are places in this list.
SmallVector<AccessOpInterface> findOuterAccesses(func::FuncOp kernel);

/// False if that cannot be shown. There is one argument for each of the kernel's, and those that
/// the access may reach must be buffers.
bool isProvedInside(AccessOpInterface access, ArrayRef<const Argument *> arguments,
                    const Grid &grid);

} // namespace tile::ir
