// MLIR and LLVM trust their input, and recurse or allocate as it says. These throw a `SourceError`
// for what would end the process there.
#pragma once

#include "Source.h"

namespace tile::ir {

/// For a `.mlir` file, before it is parsed and before it is inlined.
void checkTextLimits(const dsl::SourceFile &file);
void checkCallLimits(Source &source, ModuleOp module);

/// Gives the stack that compiling the kernel needs beyond the usual.
size_t checkKernelLimits(Source &source, func::FuncOp kernel);

} // namespace tile::ir
