// The size of a tensor, for shapes that come from outside.
#pragma once

#include "tile/Operators/Tensor.h"

#include "llvm/ADT/ArrayRef.h"

namespace tile {

/// Nothing if a dimension is negative or the product overflows.
std::optional<size_t> countBytes(ElementType dtype, llvm::ArrayRef<int64_t> shape);

} // namespace tile
