// `tile-compile --check`.
#pragma once

#include "tile/Compiler/SourceOptions.h"

#include <ostream>

namespace tile::tools {

/// Reports on each kernel in these files and folders. Returns whether none is unsupported.
bool checkPaths(const std::vector<std::string> &paths, const SourceOptions &options,
                std::ostream &out);

} // namespace tile::tools
