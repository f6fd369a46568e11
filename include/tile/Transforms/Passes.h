// The passes that rewrite tile IR into tile IR. docs/passes.md is their reference.
#pragma once

#include "tile/Dialect/KernelAttributes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

namespace tile::ir {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Transforms/Passes.h.inc"

} // namespace tile::ir
