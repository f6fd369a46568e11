// Which accesses a checked launch has to test as it runs. Finding out takes a walk over the IR, so
// the answers for recent sizes are kept.
#pragma once

#include "tile/Runtime/KernelSource.h"

#include <map>
#include <mutex>
#include <set>

namespace tile {

/// Sets `sizes` to all of a launch that the answer depends on.
void listSizes(std::span<const Argument *const> arguments, const Grid &grid,
               std::vector<uint64_t> &sizes);

class BoundsCache {
public:
  /// Null if there are none. Equal lists have one address, which lasts as long as the cache.
  const AccessNumbers *find(const TypedKernel &kernel, std::span<const Argument *const> arguments,
                            const Grid &grid);

private:
  std::mutex mutex;
  std::map<std::vector<uint64_t>, const AccessNumbers *> recent;
  std::set<AccessNumbers> lists;
};

} // namespace tile
