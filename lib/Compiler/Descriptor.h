// The launch descriptor of lowered IR, and its form for those who launch the PTX themselves.
#pragma once

#include "tile/Dialect/KernelAttributes.h"

namespace tile::ir {

/// Reads what the lowering has left on the kernel's function.
void readGeometry(ModuleOp module, LaunchDescriptor &descriptor);
std::string toJson(const LaunchDescriptor &descriptor);

} // namespace tile::ir
