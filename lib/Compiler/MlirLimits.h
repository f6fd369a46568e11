// MLIR's parser, printer and inliner trust their input, and recurse or allocate as it says. These
// refuse what would end the process there. Both throw a `SourceError`.
#pragma once

#include "Source.h"

namespace tile::ir {

void checkTextLimits(const dsl::SourceFile &file);
void checkCallLimits(Source &source, ModuleOp module);

} // namespace tile::ir
