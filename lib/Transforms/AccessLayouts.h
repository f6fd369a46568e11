// Which layouts suit an access to global memory.
#pragma once

#include "tile/Analysis/IndexAnalysis.h"

namespace tile::ir {

/// Whether neighbouring addresses are in one thread or in neighbouring lanes. A tile that threads
/// hold copies of is small, and costs less to access badly than to convert.
bool coalesces(AccessOpInterface access, const IndexAnalysis &indices, const Layout &layout);

/// The nearby layout in which each thread holds as much of a vector as shuffles can bring it.
Layout widenVectors(AccessOpInterface access, const IndexAnalysis &indices, const Layout &layout);

/// The layout for a load whose tile goes straight to shared memory.
Layout makeCopyLayout(LoadOp load, const IndexAnalysis &indices, unsigned threadBits);

} // namespace tile::ir
