#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace tile::ir {

/// The blocks that every thread of a launch runs equally often, unless it goes straight to its end.
/// Programs that share a warp can wait for each other there.
llvm::DenseSet<mlir::Block *> findLockstepBlocks(mlir::gpu::GPUFuncOp function);

} // namespace tile::ir
