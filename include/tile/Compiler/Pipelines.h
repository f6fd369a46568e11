// The way from tile IR to each target, in named stages. All run on a module.
#pragma once

#include "tile/Support/Mlir.h"

#include "mlir/Pass/PassManager.h"

namespace tile::ir {

/// The dialects that the pipelines read and write, with their extensions.
void registerDialects(DialectRegistry &registry);
/// Makes every pass and pipeline known to `tile-opt`.
void registerPassesAndPipelines();

/// For hand-written IR. The front end inlines as it goes.
void buildInlinePipeline(OpPassManager &module);
void buildOptimizePipeline(OpPassManager &module);
/// The part of `buildGpuPipeline` that makes its choices, and leaves tile IR.
void buildLayoutPipeline(OpPassManager &module, unsigned arch);
/// These two start from optimised tile IR. `level` is that of x86-64, or 0 for this machine's.
void buildGpuPipeline(OpPassManager &module, unsigned arch = 90);
void buildCpuPipeline(OpPassManager &module, unsigned level = 0);
/// These two start from the end of `buildGpuPipeline`.
void buildNvvmPipeline(OpPassManager &module, unsigned arch);
void buildSimPipeline(OpPassManager &module);

} // namespace tile::ir
