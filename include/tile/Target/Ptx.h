// From the LLVM and NVVM dialects to PTX.
#pragma once

#include "tile/Support/Mlir.h"
#include "tile/Support/Timer.h"

#include "mlir/IR/Operation.h"

namespace tile::ir {

/// The architecture whose PTX is emitted for a GPU; later ones assemble the newest that Tile knows.
/// Throws an `Error` for one before sm_80.
unsigned getPtxArch(unsigned arch);
/// Whether the NVVM in `module` is for sm_90a, which no other architecture runs.
bool needsOwnArch(Operation *module);

/// Both take a `gpu.module` and throw an `Error` on a fault.
std::string emitPtx(Operation *module, unsigned arch, const Timer &timer = {});
std::string emitGpuLlvm(Operation *module, unsigned arch);

/// Text that changes whenever another libdevice would be linked.
std::string describeLibdevice();

} // namespace tile::ir
