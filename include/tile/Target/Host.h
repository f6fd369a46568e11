// From the LLVM dialect to code that this process can call.
#pragma once

#include "tile/Support/Mlir.h"

#include "mlir/IR/Operation.h"

#include <memory>

namespace tile::ir {

/// The address of `entry`, for this machine's instruction set. The code is freed with the last copy
/// of the pointer. Throws an `Error` on a fault.
std::shared_ptr<void> compileForHost(Operation *module, StringRef entry);
std::string emitHostLlvm(Operation *module);

} // namespace tile::ir
