// Lets the compiler's namespace use MLIR's names unqualified, as code inside MLIR does.
#pragma once

#include "mlir/Support/LLVM.h"

namespace tile::ir {
using namespace mlir; // NOLINT(google-build-using-namespace)
} // namespace tile::ir
