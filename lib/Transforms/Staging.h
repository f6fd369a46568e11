// Keeping tiles in `tile.scratch` memory.
#pragma once

#include "tile/Dialect/Builder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile::ir {

/// Scratch memory for a tile of this type, at the start of the kernel.
Value allocateScratch(func::FuncOp kernel, Type tile);
/// The addresses, in a tile of this shape, whose offsets from `base` have these steps.
Value makeAddresses(Builder &b, Value base, ArrayRef<int64_t> shape, ArrayRef<int32_t> steps);
/// The same for all elements of a tile, in order.
Value makeDenseAddresses(Builder &b, Value base, ArrayRef<int64_t> shape);
/// Bools are kept as bytes and pointers as integers.
void storeStaged(Builder &b, Value addresses, Value value);
Value loadStaged(Builder &b, Value addresses, Type element);

/// Moves the control-flow variables with more than `maxBits` index bits into scratch memory.
void stageLargeVariables(func::FuncOp kernel, unsigned maxBits);

} // namespace tile::ir
