// Tile IR from a file.
#include "Fuzz.h"

void tile::fuzzing::fuzz(std::string_view input) {
  compileKernels(Module::fromSource(input, {}, "input.mlir"), input.size());
}
