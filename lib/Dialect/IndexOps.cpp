#include "tile/Dialect/Tile.h"

#include "mlir/IR/Matchers.h"

namespace tile::ir {

LogicalResult ArangeOp::verify() {
  RankedTensorType type = getType();
  if (type.getRank() != 1 || !type.getElementType().isSignlessInteger(32))
    return emitOpError("gives a 1-D tile of i32");
  if (getEnd() != getStart() + type.getNumElements())
    return emitOpError() << "of " << type.getNumElements() << " elements must end at "
                         << getStart() + type.getNumElements();
  return success();
}

LogicalResult IotaOp::verify() {
  if (!getType().getElementType().isSignlessInteger(32))
    return emitOpError("gives a tile of i32");
  if (getSteps().size() != getIndexBits(getType()))
    return emitOpError() << "needs one step for each of the " << getIndexBits(getType())
                         << " index bits";
  return success();
}

std::optional<LinearIndex> getLinearIndex(Operation *op) {
  if (auto iota = dyn_cast<IotaOp>(op))
    return LinearIndex{0, llvm::to_vector(iota.getSteps())};
  auto arange = dyn_cast<ArangeOp>(op);
  if (!arange)
    return std::nullopt;
  LinearIndex index{arange.getStart(), {}};
  for (unsigned bit : llvm::seq(getIndexBits(arange.getType())))
    index.steps.push_back(1 << bit);
  return index;
}

TypedAttr getUniformConstant(Value value) {
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  if (!constant)
    return nullptr;
  if (auto splat = dyn_cast<SplatElementsAttr>(constant.getValue()))
    return splat.getSplatValue<TypedAttr>();
  return isa<IntegerAttr, FloatAttr>(constant.getValue()) ? constant.getValue() : nullptr;
}

std::optional<int64_t> getConstantInteger(Value value) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(getUniformConstant(value)))
    return integer.getValue().trySExtValue();
  return std::nullopt;
}

bool isZeroConstant(Value value) {
  const auto number = dyn_cast_if_present<FloatAttr>(getUniformConstant(value));
  return number ? number.getValue().isPosZero() : getConstantInteger(value) == 0;
}

} // namespace tile::ir
