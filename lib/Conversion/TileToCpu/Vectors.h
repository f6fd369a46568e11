// The vectors that stand for a kernel's tiles on the CPU, and the lowering of each op family.
#pragma once

#include "Common/Elements.h"
#include "Common/Registers.h"

namespace tile::ir {

VectorType getVectorType(Type tile);

class Vectors final : public Elements {
public:
  using Elements::Elements;

  /// A scalar gives a vector of one.
  Value getVector(Builder &b, Value tile);
  void setVector(Builder &b, Value tile, Value vector);
  SmallVector<Value> getVectors(Builder &b, ValueRange tiles);
  /// The vectors of an elementwise op's results.
  SmallVector<Value> compute(Builder &b, Operation *op);

private:
  /// In place of an index, it names all elements as a vector.
  static constexpr uint32_t whole = ~0U;

  Value make(Builder &b, Value tile, uint32_t index) override;
  Value makeVector(Builder &b, Value tile);
  Value combineRun(Builder &b, Value mask, uint32_t first, uint32_t run, bool all) override;
};

/// Element `i` of the result is element `index(i)` of `vector`.
Value permuteVector(Builder &b, Value vector, unsigned resultBits,
                    function_ref<uint32_t(uint32_t)> index);

void vectorizeLoad(Vectors &vectors, LoadOp op);
void vectorizeStore(Vectors &vectors, StoreOp op);
void vectorizeAtomic(Vectors &vectors, AtomicOp op);
void vectorizeDot(Vectors &vectors, ScratchDotOp op, unsigned cpuLevel);
void vectorizeReduce(Vectors &vectors, ReduceOp op);
void vectorizeScan(Vectors &vectors, ScanOp op);

} // namespace tile::ir
