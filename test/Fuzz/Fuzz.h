// What the libFuzzer targets share. Each defines `fuzz`, which may throw an `Error` and must
// otherwise return. `./dev fuzz` runs them.
#pragma once

#include "tile/Tile.h"

namespace tile::fuzzing {

void fuzz(std::string_view input);

/// Compiles each kernel, with made-up arguments. `choice` picks the target and the options.
void compileKernels(const Module &module, size_t choice);

} // namespace tile::fuzzing
