// All of the public API. It needs no LLVM, MLIR or CUDA header. docs/api.md is the guide.
#pragma once

#include "tile/Compiler/Module.h"     // IWYU pragma: export
#include "tile/Operators/Operators.h" // IWYU pragma: export
#include "tile/Storage/Cache.h"       // IWYU pragma: export
#include "tile/Tensor/HostTensor.h"   // IWYU pragma: export
