// Loads the object files that the host targets compile to. LLVM's JIT would do it too, but bundles
// and the cache must load without LLVM, and its objects use only a few kinds of relocation.
#pragma once

#include "tile/Runtime/KernelSource.h"

namespace tile {

/// The address of the kernel's entry. The code is freed with the last copy of the pointer.
std::shared_ptr<void> loadHostCode(const CompiledKernel &kernel);

} // namespace tile
