// A loop over the chunks of tiles with `bits` index bits. The low bits make a chunk, which is a 1-D
// tile, and the high ones come from the trip.
#pragma once

#include "Staging.h"

namespace tile::ir {

class ChunkLoop {
public:
  ChunkLoop(Operation *first, unsigned bits, unsigned chunkBits, bool isReversed);

  /// Makes the `scf.for`, and runs the epilogues behind it.
  void finish(Operation *before);

  /// One trip of a reduction. The results get their values when the loop is finished; those that
  /// gather in scratch memory are entered in `staged`.
  void reduce(ReduceOp op, SmallVector<Value> chunks, DenseMap<Value, Value> &staged);
  /// The chunks of the results.
  SmallVector<Value> scan(ScanOp op, SmallVector<Value> chunks);

  const unsigned bits, chunkBits;
  const bool isReversed;
  /// It builds at the end of the body.
  Builder b;
  Value trip;

private:
  /// The bits of a collective op's axis, split between the chunk and the trip.
  struct Axis {
    uint32_t inChunk, inTrips;
    /// The chunk as the elements before, on and behind the axis.
    std::array<int64_t, 3> shape;
  };

  Axis splitAxis(Value input, unsigned axis) const;
  /// New variables of the loop, to be followed by as many entries in `yielded`.
  SmallVector<Value> addVariables(Operation *op, ValueRange like, TypedAttr start = nullptr);
  SmallVector<Value> accumulate(Region &combiner, ValueRange sums, ValueRange chunks,
                                Value isFirst);
  /// This trip's place in scratch memory, for a tile that has the index bits `map`.
  Value locate(Value scratch, ArrayRef<int8_t> map, int64_t elements);

  Region body;
  SmallVector<Value> initial, yielded;
  /// Each is called behind the loop, with its results.
  SmallVector<std::function<void(Builder &, ValueRange)>> epilogues;
};

} // namespace tile::ir
