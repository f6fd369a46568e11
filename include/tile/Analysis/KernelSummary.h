// What the runtime needs to know about a kernel as a whole.
#pragma once

#include "tile/Dialect/Tile.h"
#include "tile/Runtime/KernelSource.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile::ir {

/// On a GPU, tiles with at most this many index bits are never cut into chunks.
inline constexpr unsigned alwaysWholeBits = 12;

/// The index bits of the kernel's largest tile.
unsigned getLargestIndexBits(func::FuncOp kernel);

/// The most programs along x under `tile.small_buffers`.
inline int64_t getMaxSmallGrid(func::FuncOp kernel) {
  return int64_t{1} << (31 - getLargestIndexBits(kernel));
}

/// Finds the arguments whose alignment or value can widen an access, before any is specialised.
std::vector<ArgumentUse> findArgumentUses(func::FuncOp kernel);

/// The parts of the descriptor that no target changes: the parameters and what the program does.
LaunchDescriptor describeKernel(func::FuncOp kernel);

} // namespace tile::ir
