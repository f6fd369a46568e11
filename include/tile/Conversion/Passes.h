// The passes that lead from tile IR to the code of a target. docs/passes.md is their reference.
#pragma once

#include "tile/Dialect/KernelAttributes.h"

#include "mlir/Pass/Pass.h"

namespace tile::ir {

/// From here on, a kernel waits for the one ahead of it itself, so that it can be launched early.
inline constexpr unsigned dependentLaunchArch = 90;

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Conversion/Passes.h.inc"

/// The places that a run-time error can name, in the order of their numbers, with their messages.
SmallVector<std::pair<Location, StringRef>> getSites(ModuleOp module);

} // namespace tile::ir
