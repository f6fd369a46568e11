// The operators that the registry starts with.
#pragma once

#include "tile/Operators/Registry.h"

namespace tile {

std::vector<Operator::Definition> defineBuiltinOperators();

} // namespace tile
