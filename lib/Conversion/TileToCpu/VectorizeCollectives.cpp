// Reductions and scans within one vector.
#include "TileToCpu/Vectors.h"

namespace tile::ir {

/// Halves the vectors once for each bit of the axis.
void vectorizeReduce(Vectors &vectors, ReduceOp op) {
  Builder b(op);
  SmallVector<Value> sums = vectors.getVectors(b, op.getInputs());
  const BitMap resultBits = op.getResultBits();
  unsigned bits = resultBits.size();
  for (unsigned bit : llvm::reverse(llvm::seq(bits))) {
    if (resultBits[bit] != noBit)
      continue;
    --bits;
    auto getHalves = [&](uint32_t side) {
      const uint32_t low = (1U << bit) - 1;
      return llvm::map_to_vector(sums, [&](Value sum) {
        return permuteVector(b, sum, bits,
                             [&](uint32_t i) { return (i & ~low) << 1 | side << bit | (i & low); });
      });
    };
    const SmallVector<Value> lower = getHalves(0);
    sums = b.combine(op.getCombiner(), lower, getHalves(1));
  }
  for (auto [result, sum] : llvm::zip(op.getResults(), sums))
    vectors.setVector(b, result, sum);
}

/// For each bit of the axis, the later half of each group takes in the last of the earlier half.
void vectorizeScan(Vectors &vectors, ScanOp op) {
  Builder b(op);
  SmallVector<Value> sums = vectors.getVectors(b, op.getInputs());
  const Type type = op.getInputs().front().getType();
  const unsigned bits = getIndexBits(type);
  const uint32_t axis = bitsOfAxis(getShape(type), op.getAxis()), flip = op.getReverse() ? axis : 0;
  for (uint32_t bit = axis & -axis; bit & axis; bit <<= 1) {
    auto isLater = [&](uint32_t i) { return ((i ^ flip) & bit) != 0; };
    auto lastOfEarlier = [&](uint32_t i) {
      return (((i ^ flip) & ~bit) | (axis & (bit - 1))) ^ flip;
    };
    const auto earlier = llvm::map_to_vector(
        sums, [&](Value sum) { return permuteVector(b, sum, bits, lastOfEarlier); });
    const auto blend = llvm::map_to_vector(llvm::seq(1U << bits), [&](uint32_t i) -> int64_t {
      return i | uint32_t{isLater(i)} << bits;
    });
    for (auto [sum, combined] : llvm::zip(sums, b.combine(op.getCombiner(), earlier, sums)))
      sum = b.make<vector::ShuffleOp>(sum, combined, blend);
  }
  for (auto [result, sum] : llvm::zip(op.getResults(), sums))
    vectors.setVector(b, result, sum);
}

} // namespace tile::ir
