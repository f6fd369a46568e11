// From the LLVM dialect to x86-64 code.
#pragma once

#include "tile/Support/Mlir.h"
#include "tile/Support/Timer.h"

#include "mlir/IR/Operation.h"

namespace tile::ir {

/// An object file that uses the instructions of that x86-64 level. Throws an `Error` on a fault.
std::string emitHostObject(Operation *module, unsigned level, const Timer &timer = {});
std::string emitHostLlvm(Operation *module, unsigned level);

} // namespace tile::ir
