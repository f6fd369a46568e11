// Maps a grid of programs to GPU launches. The CUDA device and the simulator share it.
#pragma once

#include "tile/Runtime/Grid.h"
#include "tile/Runtime/LaunchDescriptor.h"

#include <algorithm>

namespace tile {

struct BlockLaunch {
  std::array<uint32_t, 3> blocks;
  std::array<uint32_t, 3> threads;
  std::array<uint32_t, 3> firstProgram;

  uint32_t programsPerBlock() const { return threads[1] * threads[2]; }
};

inline HiddenArguments hiddenArgumentsFor(const Grid &grid) {
  return {0,
          0,
          {static_cast<uint32_t>(grid[0]), static_cast<uint32_t>(grid[1]),
           static_cast<uint32_t>(grid[2])},
          {}};
}

/// How many programs of one launch have a workspace at a time; this bounds it near 256 MB.
inline int64_t programsPerWorkspace(const LaunchDescriptor &kernel) {
  return std::max<int64_t>(1, static_cast<int64_t>((uint64_t{1} << 28) / kernel.workspaceBytes));
}

/// Calls `launch` once for most grids, and in program order for those that CUDA cannot take whole.
/// A multiprocessor holds `residentBlocks` of a persistent kernel at a time.
template <typename Launch>
void forEachBlockLaunch(const LaunchDescriptor &kernel, const Grid &grid, unsigned multiprocessors,
                        unsigned residentBlocks, Launch launch) {
  const int64_t programs = grid[0] * grid[1] * grid[2];
  if (kernel.isPersistent) {
    const int64_t blocks = std::min(programs, int64_t{multiprocessors} * residentBlocks);
    return launch(
        BlockLaunch{{static_cast<uint32_t>(blocks), 1, 1}, {kernel.threadsPerProgram, 1, 1}, {}});
  }
  // Programs share a block only as far as every multiprocessor still gets blocks.
  const int64_t fillsWarp = std::max(1U, 32 / kernel.threadsPerProgram);
  int64_t shared = kernel.maxProgramsPerBlock;
  while (shared > fillsWarp && programs < shared * 2 * multiprocessors)
    shared /= 2;
  constexpr int64_t maxBlockDepth = 64, maxGridHeight = 65535;
  const int64_t alongX = std::min(shared, grid[0]);
  const int64_t alongY = alongX == shared ? 1 : std::min({shared / alongX, grid[1], maxBlockDepth});

  // Once an axis is cut, the slower axes go one at a time, which keeps the order.
  std::array<int64_t, 3> most = {grid[0], maxGridHeight * alongY, maxGridHeight};
  if (kernel.workspaceBytes)
    most = {programsPerWorkspace(kernel), 1, 1};
  else if (grid[1] > most[1])
    most[2] = 1;

  auto narrow = [](int64_t x, int64_t y, int64_t z) {
    return std::array{static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
  };
  auto blocksFor = [](int64_t count, int64_t perBlock) {
    return perBlock == 1 ? count : cdiv(count, perBlock);
  };
  for (int64_t z = 0; z < grid[2]; z += most[2])
    for (int64_t y = 0; y < grid[1]; y += most[1])
      for (int64_t x = 0; x < grid[0]; x += most[0])
        launch(BlockLaunch{narrow(blocksFor(std::min(most[0], grid[0] - x), alongX),
                                  blocksFor(std::min(most[1], grid[1] - y), alongY),
                                  std::min(most[2], grid[2] - z)),
                           narrow(kernel.threadsPerProgram, alongX, alongY), narrow(x, y, z)});
}

} // namespace tile
