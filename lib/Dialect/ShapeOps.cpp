#include "tile/Dialect/Tile.h"

namespace tile::ir {

/// `order[i]` is the source dimension that becomes dimension `i` of the result. A source dimension
/// of size 1 has no bits, so the result's bits there come from none.
static BitMap mapDimensions(ArrayRef<int64_t> source, ArrayRef<int64_t> result,
                            ArrayRef<int32_t> order) {
  BitMap map;
  for (size_t axis : llvm::reverse(llvm::seq(result.size()))) {
    uint32_t from = bitsOfAxis(source, order[axis]);
    for (unsigned bit : llvm::seq(llvm::Log2_64(result[axis])))
      map.push_back(from ? static_cast<int8_t>(llvm::countr_zero(from) + bit) : noBit);
  }
  return map;
}

static OpFoldResult foldShapeOp(RankedTensorType type, Attribute constant) {
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(constant))
    return splat.resizeSplat(type);
  return nullptr;
}

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (isa_and_present<IntegerAttr, FloatAttr>(adaptor.getScalar()))
    return DenseElementsAttr::get(getType(), adaptor.getScalar());
  return nullptr;
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> source = getSource().getType().getShape(), result = getType().getShape();
  if (source.size() != result.size())
    return emitOpError("must keep the rank");
  for (auto [from, to] : llvm::zip(source, result))
    if (from != 1 && from != to)
      return emitOpError() << "cannot stretch a dimension of " << from << " to " << to;
  return success();
}

BitMap BroadcastOp::getSourceBits() {
  auto order = llvm::to_vector(llvm::seq<int32_t>(static_cast<int32_t>(getType().getRank())));
  return mapDimensions(getSource().getType().getShape(), getType().getShape(), order);
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  return getSource().getType() == getType() ? getSource()
                                            : foldShapeOp(getType(), adaptor.getSource());
}

LogicalResult ReshapeOp::verify() {
  if (getSource().getType().getNumElements() != getType().getNumElements())
    return emitOpError("must keep the number of elements");
  return success();
}

BitMap ReshapeOp::getSourceBits() { return identityBits(getIndexBits(getType())); }

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (getSource().getType() == getType())
    return getSource();
  if (auto inner = getSource().getDefiningOp<ReshapeOp>();
      inner && inner.getSource().getType() == getType())
    return inner.getSource();
  return foldShapeOp(getType(), adaptor.getSource());
}

LogicalResult PermuteOp::verify() {
  ArrayRef<int64_t> source = getSource().getType().getShape();
  auto axes = llvm::to_vector(llvm::seq<int32_t>(static_cast<int32_t>(source.size())));
  if (!std::ranges::is_permutation(getOrder(), axes))
    return emitOpError("must name each dimension once");
  if (!llvm::equal(getType().getShape(),
                   llvm::map_range(getOrder(), [&](int32_t axis) { return source[axis]; })))
    return emitOpError("has a result whose shape does not follow from the order");
  return success();
}

BitMap PermuteOp::getSourceBits() {
  return mapDimensions(getSource().getType().getShape(), getType().getShape(), getOrder());
}

OpFoldResult PermuteOp::fold(FoldAdaptor adaptor) {
  if (llvm::is_sorted(getOrder()) && getSource().getType() == getType())
    return getSource();
  return foldShapeOp(getType(), adaptor.getSource());
}

OpFoldResult ConvertLayoutOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : nullptr;
}

bool isTranspose(Operation *op) {
  auto permute = dyn_cast_if_present<PermuteOp>(op);
  return permute && (permute.getOrder().equals({1, 0}) || permute.getOrder().equals({0, 2, 1}));
}

} // namespace tile::ir
