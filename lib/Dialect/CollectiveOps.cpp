#include "tile/Dialect/Tile.h"

namespace tile::ir {

static Type getReducedType(Type input, unsigned axis) {
  SmallVector<int64_t> shape(getShape(input));
  shape.erase(shape.begin() + axis);
  return getTileType(shape, getElementTypeOrSelf(input));
}

static LogicalResult verifyCombiner(Operation *op, Block &body) {
  auto elements = llvm::map_to_vector(op->getOperandTypes(),
                                      [](Type type) { return getElementTypeOrSelf(type); });
  if (!llvm::equal(body.getArgumentTypes(), llvm::concat<Type>(elements, elements)))
    return op->emitOpError("needs a combiner that takes two scalars of each input");
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), elements))
    return op->emitOpError("needs a combiner that yields one scalar of each input");
  for (Operation &inner : body.without_terminator())
    if (!isMemoryEffectFree(&inner) || inner.getNumRegions() != 0 ||
        llvm::any_of(inner.getResults(), isTile))
      return inner.emitError(
          "a combiner may only compute on scalars, without loops or memory accesses");
  return success();
}

bool isCommutative(Region &combiner) {
  Block &body = combiner.front();
  const ValueRange results = body.back().getOperands();
  return llvm::all_of(llvm::seq(results.size()), [&](size_t i) {
    Operation *op = results[i].getDefiningOp();
    return op && op->hasTrait<OpTrait::IsCommutative>() &&
           std::ranges::is_permutation(
               llvm::to_vector(op->getOperands()),
               std::array<Value, 2>{body.getArgument(i), body.getArgument(results.size() + i)});
  });
}

void ReduceOp::build(OpBuilder &builder, OperationState &state, ValueRange inputs, unsigned axis) {
  auto types = llvm::map_to_vector(inputs.getTypes(),
                                   [&](Type input) { return getReducedType(input, axis); });
  build(builder, state, types, inputs, axis);
}

BitMap ReduceOp::getResultBits() {
  Type input = getInputs().front().getType();
  uint32_t reduced = bitsOfAxis(getShape(input), getAxis());
  BitMap map;
  int8_t next = 0;
  for (unsigned bit : llvm::seq(getIndexBits(input)))
    map.push_back(reduced >> bit & 1 ? noBit : next++);
  return map;
}

LogicalResult ReduceOp::verifyRegions() {
  if (getAxis() >= getShape(getInputs().front().getType()).size())
    return emitOpError() << "has no axis " << getAxis();
  auto fits = [&](Type input, Type output) {
    return getReducedType(input, getAxis()) ==
           getTileType(getShape(output), getElementTypeOrSelf(output));
  };
  if (!llvm::equal(getInputs().getTypes(), getResultTypes(), fits))
    return emitOpError("gives each input without the reduced axis");
  return verifyCombiner(*this, *getBody());
}

LogicalResult ScanOp::verifyRegions() {
  if (getAxis() >= getShape(getInputs().front().getType()).size())
    return emitOpError() << "has no axis " << getAxis();
  if (!llvm::equal(getInputs().getTypes(), getResultTypes()))
    return emitOpError("gives the types of its inputs");
  return verifyCombiner(*this, *getBody());
}

} // namespace tile::ir
