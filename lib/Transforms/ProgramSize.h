// How large a part of a GPU or a core one program takes. docs/performance.md has the measurements.
#pragma once

#include "tile/Analysis/IndexAnalysis.h"

namespace tile::ir {

/// The most elements of one tile that a thread holds, as a log2. More would spill.
inline constexpr unsigned maxRegisterBits = 6;

/// The log2 of the size that `tile-strip-mine` cuts larger tiles down to.
unsigned chooseChunkBits(func::FuncOp kernel, bool forCpu);

/// The log2 of the threads of one program, whose widest accesses move 2^`vectorBits` elements.
unsigned chooseThreadBits(func::FuncOp kernel, unsigned vectorBits);

/// The index bits of the kernel's largest tile.
unsigned getLargestIndexBits(func::FuncOp kernel);

} // namespace tile::ir
