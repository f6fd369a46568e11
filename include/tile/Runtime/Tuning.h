// `@triton.autotune` and `@triton.heuristics`: ways to choose the constants that a launch leaves
// out.
#pragma once

#include "tile/Runtime/Grid.h"

#include <map>

namespace tile {

/// `triton.Config`. Launch options such as `num_warps` stand beside the constants.
using Config = std::map<std::string, Constant>;

struct Autotune {
  std::vector<Config> configs;
  /// The parameters whose values call for tuning again. The types of buffers always do.
  std::vector<std::string> key;
};

/// Computes one constant, or launch option, from the arguments.
using Heuristic = std::function<Constant(const Meta &)>;

} // namespace tile
