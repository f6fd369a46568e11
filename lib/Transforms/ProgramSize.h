// How large a part of a GPU or a core one program takes. docs/performance.md has the reasons.
#pragma once

#include "tile/Analysis/KernelSummary.h"

namespace tile::ir {

/// The most elements of one tile that a thread holds, as a log2.
inline constexpr unsigned maxRegisterBits = 6;

/// The log2 of the size that `tile-strip-mine` cuts larger tiles down to.
unsigned chooseCpuChunk(func::FuncOp kernel);

struct GpuChunk {
  unsigned bits;
  /// The warps that the chunk was chosen for; 0 leaves them open.
  unsigned warps = 0;
};
GpuChunk chooseGpuChunk(func::FuncOp kernel);

/// The log2 of the threads of one program, whose widest accesses move 2^`vectorBits` elements.
unsigned chooseThreadBits(func::FuncOp kernel, unsigned vectorBits);

/// The most registers that the assembler should give a thread, if it needs telling.
std::optional<unsigned> chooseRegisterLimit(func::FuncOp kernel, unsigned threadBits);

} // namespace tile::ir
