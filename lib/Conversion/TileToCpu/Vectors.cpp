#include "TileToCpu/Vectors.h"

namespace tile::ir {

VectorType getVectorType(Type tile) {
  return VectorType::get(int64_t{1} << getIndexBits(tile), getLoweredElement(tile));
}

Value permuteVector(Builder &b, Value vector, unsigned resultBits,
                    function_ref<uint32_t(uint32_t)> index) {
  return b.make<vector::ShuffleOp>(
      vector, vector,
      llvm::to_vector_of<int64_t>(llvm::map_range(llvm::seq(1U << resultBits), index)));
}

Value Vectors::getVector(Builder &b, Value tile) {
  return isTile(tile) ? get(tile, whole) : joinScalars(b, get(tile, 0));
}

void Vectors::setVector(Builder &b, Value tile, Value vector) {
  set(tile, whole, isTile(tile) ? vector : splitVector(b, vector).front());
}

SmallVector<Value> Vectors::getVectors(Builder &b, ValueRange tiles) {
  return llvm::map_to_vector(tiles, [&](Value tile) { return getVector(b, tile); });
}

SmallVector<Value> Vectors::compute(Builder &b, Operation *op) {
  return lowerElementwise(b, op, get(op->getOperands(), whole),
                          getVectorType(op->getResult(0).getType()));
}

Value Vectors::make(Builder &b, Value tile, uint32_t index) {
  if (index == whole)
    return makeVector(b, tile);
  if (recomputable.contains(tile))
    return Elements::make(b, tile, index);
  return b.make<vector::ExtractOp>(get(tile, whole), int64_t{index});
}

Value Vectors::makeVector(Builder &b, Value tile) {
  Operation *op = tile.getDefiningOp();
  const VectorType type = getVectorType(tile.getType());
  if (const TypedAttr constant = getUniformConstant(tile))
    return b.constant(type, constant);
  if (auto splat = dyn_cast<SplatOp>(op))
    return b.splatLike(type, get(splat.getScalar(), 0));
  if (auto shapeOp = dyn_cast<ShapeOpInterface>(op))
    return permuteVector(b, get(op->getOperand(0), whole), getIndexBits(tile),
                         [map = shapeOp.getSourceBits()](uint32_t i) { return mapIndex(i, map); });
  if (std::optional<LinearIndex> linear = getLinearIndex(op)) {
    SmallVector<int32_t> values = {static_cast<int32_t>(linear->start)};
    for (int64_t step : linear->steps)
      for (size_t i : llvm::seq(values.size()))
        values.push_back(static_cast<int32_t>(values[i] + step));
    return arith::ConstantOp::create(b, DenseElementsAttr::get(type, ArrayRef(values)));
  }
  return compute(b, op).front();
}

Value Vectors::combineRun(Builder &b, Value mask, uint32_t first, uint32_t run, bool all) {
  const SmallVector<uint32_t> offsets = getSubsets(run);
  const Value lanes = permuteVector(b, get(mask, whole), llvm::popcount(run),
                                    [&](uint32_t i) { return first | offsets[i]; });
  const Value bits = LLVM::BitcastOp::create(b, b.getIntegerType(offsets.size()), lanes);
  return all ? b.equal(bits, -1) : b.compare(Builder::Predicate::ne, bits, 0);
}

} // namespace tile::ir
