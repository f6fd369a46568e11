// How a kernel walks the elements of its tensors. `stdlib/_pointwise.tile` explains the axes.
#pragma once

#include "Support.h"
#include "tile/Operators/Pointwise.h"

namespace tile {

struct Tiling {
  /// Fewer consecutive elements than this leave most of a memory transaction unused.
  static constexpr int64_t shortRun = 16;
  /// The general pattern has one axis with this many dimensions.
  static constexpr size_t generalRank = 8;

  /// `tensors` broadcast to `shape`, which is not empty. Those before `lead` are inputs. That
  /// one is an output, whose memory order is followed.
  Tiling(std::span<const Tensor *const> tensors, size_t lead, std::span<const int64_t> shape,
         Device device, int64_t maxTileSize, bool isGeneral);

  /// One or more axes of the shape that all tensors step through evenly.
  struct Dimension {
    int64_t extent;
    Small<int64_t> strides; ///< One for each tensor.
  };

  struct Axis {
    /// Fastest first.
    Small<unsigned, 4> dimensions;
    int64_t extent = 1;
    /// Of a tile, and of the blocks that it is made of.
    int64_t length = 1, block = 1;
    /// A power of two that divides the first dimension, so that a division serves that many
    /// elements.
    int64_t run = 1;
    /// How many programs apart its neighbouring tiles are.
    int64_t programStep = 1;

    bool isShort() const { return extent < shortRun; }
    int64_t countTiles() const { return ((extent - 1) >> std::countr_zero<uint64_t>(length)) + 1; }
  };

  /// What one more of an axis's counter `index` adds to a tensor's offset.
  int64_t coefficient(const Axis &axis, size_t index, size_t tensor) const;

  Small<Dimension, 4> dimensions;
  Small<Axis, 3> axes;
  /// For each tensor, the distance from its lowest element to the one where the walk starts.
  Small<int64_t> starts;
  /// For one tile on a GPU; 0 leaves it to the compiler.
  int64_t warps = 0;

private:
  void merge(std::span<const Tensor *const> tensors, size_t lead, std::span<const int64_t> shape);
  void chooseAxes(size_t lead);
  void chooseLengths(int64_t tileSize);
  void chooseWarps(std::span<const Tensor *const> tensors, size_t lead);
  void orderPrograms();
  void append(Axis &axis, unsigned dimension) const;
  /// The dimensions that a tensor moves along, fastest first.
  Small<unsigned> orderOf(size_t tensor) const;
};

} // namespace tile
