// The passes that lead from tile IR to the code of a target. docs/passes.md is their reference.
#pragma once

#include "tile/Dialect/KernelAttributes.h"

#include "mlir/Pass/Pass.h"

namespace tile::ir {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Conversion/Passes.h.inc"

/// The places that a run-time error can name, in the order of their numbers, with their messages.
SmallVector<std::pair<Location, StringRef>> getSites(ModuleOp module);

} // namespace tile::ir
