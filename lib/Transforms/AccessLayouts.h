// Which layouts suit an access to global memory.
#pragma once

#include "tile/Analysis/IndexAnalysis.h"

namespace tile::ir {

/// The index bits of the 32 bytes that memory moves at a time.
unsigned getSectorBits(AccessOpInterface access);

/// The bits along which addresses are consecutive. If there are none, those along which they may
/// share a sector, which a step that is a multiple of its size rules out.
BitMap findNearBits(AccessOpInterface access, const IndexAnalysis &indices);

/// Whether neighbouring addresses are in one thread or in neighbouring lanes. A tile that threads
/// hold copies of is small, and costs less to access badly than to convert.
bool coalesces(AccessOpInterface access, const IndexAnalysis &indices, const Layout &layout);

/// Tensor cores leave two neighbours in a thread. This is the nearby layout in which shuffles have
/// made them a longer vector, or nothing if narrow elements would be stored one by one and apart.
std::optional<Layout> widenVectors(AccessOpInterface access, const IndexAnalysis &indices,
                                   const Layout &layout);

/// The layout for a load whose tile goes straight to shared memory.
Layout makeCopyLayout(LoadOp load, const IndexAnalysis &indices, unsigned threadBits);

} // namespace tile::ir
