#include "BoundsCache.h"

#include "tile/Runtime/Stack.h"

namespace tile {

void listSizes(std::span<const Argument *const> arguments, const Grid &grid,
               std::vector<uint64_t> &sizes) {
  using Kind = Argument::Kind;
  sizes.assign({static_cast<uint64_t>(grid[0]), static_cast<uint64_t>(grid[1]),
                static_cast<uint64_t>(grid[2])});
  for (const Argument *argument : arguments)
    sizes.push_back(argument->kind == Kind::Buffer    ? argument->bytes
                    : argument->kind == Kind::Pointer ? ~uint64_t{0}
                    : argument->kind == Kind::Float   ? 0
                                                      : argument->bits);
}

const AccessNumbers *BoundsCache::find(const TypedKernel &kernel,
                                       std::span<const Argument *const> arguments,
                                       const Grid &grid) {
  thread_local std::vector<uint64_t> key;
  listSizes(arguments, grid, key);
  const std::scoped_lock lock(mutex);
  if (const auto found = recent.find(key); found != recent.end())
    return found->second;
  constexpr size_t maxRecent = 1024;
  if (recent.size() == maxRecent)
    recent.clear();
  AccessNumbers unproved = withLargeStack([&] { return kernel.findUnproved(arguments, grid); });
  return recent[key] = unproved.empty() ? nullptr : &*lists.insert(std::move(unproved)).first;
}

} // namespace tile
