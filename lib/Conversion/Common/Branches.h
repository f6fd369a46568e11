// Structured control flow as blocks and branches, in linear time.
#pragma once

#include "Common/Dialects.h"

namespace tile::ir {

void lowerToBranches(Operation *root);

} // namespace tile::ir
