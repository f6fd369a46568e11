#include "tile/Dialect/Builder.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace tile::ir {

Value Builder::foldNew(Operation *op) {
  SmallVector<Value, 1> folded;
  if (failed(tryFold(op, folded)) || folded.empty())
    return op->getResult(0);
  if (Listener *listener = getListener())
    if (auto *rewriteListener = dyn_cast<RewriterBase::Listener>(listener))
      rewriteListener->notifyOperationErased(op);
  op->erase();
  return folded.front();
}

Operation *Builder::cloneWith(Operation *op, ValueRange operands, TypeRange types) {
  return insert(Operation::create(op->getLoc(), op->getName(), types, operands,
                                  op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                  BlockRange(), op->getNumRegions()));
}

Value Builder::constant(Type type, TypedAttr element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return arith::ConstantOp::create(*this,
                                   shaped ? DenseElementsAttr::get(shaped, element) : element);
}

Value Builder::integer(Type type, int64_t value) {
  APInt wrapped(getElementBits(type), value, /*isSigned=*/true, /*implicitTrunc=*/true);
  return constant(type, getIntegerAttr(getElementTypeOrSelf(type), wrapped));
}

Value Builder::floating(Type type, double value) {
  return constant(type, getFloatAttr(getElementTypeOrSelf(type), value));
}

Value Builder::zero(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (isa<PointerType>(element))
    return make<PtrCastOp>(type, zero(withElement(type, getI64Type())));
  return constant(type, getZeroAttr(element));
}

Value Builder::shift(Value a, int count) {
  if (count == 0)
    return a;
  return count > 0 ? make<arith::ShLIOp>(a, like(a, count))
                   : make<arith::ShRUIOp>(a, like(a, -count));
}

Value Builder::resize(Value a, unsigned bits, bool isSigned) {
  unsigned from = getElementBits(a.getType());
  Type type = withElement(a.getType(), getIntegerType(bits));
  if (from == bits)
    return a;
  if (from > bits)
    return make<arith::TruncIOp>(type, a);
  return isSigned ? make<arith::ExtSIOp>(type, a) : make<arith::ExtUIOp>(type, a);
}

Value Builder::convertFloat(Value a, Type element) {
  Type type = withElement(a.getType(), element);
  if (type == a.getType())
    return a;
  if (getElementBits(type) == getElementBits(a.getType()))
    a = convertFloat(a, getF32Type());
  return getElementBits(type) > getElementBits(a.getType()) ? make<arith::ExtFOp>(type, a)
                                                            : make<arith::TruncFOp>(type, a);
}

Value Builder::mapIndex(Value index, ArrayRef<int8_t> map) {
  return sumSteps(index,
                  llvm::map_to_vector(map, [](int8_t bit) { return bit == noBit ? 0 : 1 << bit; }));
}

Value Builder::sumSteps(Value index, ArrayRef<int32_t> steps) {
  // Neighbouring bits whose steps double form one field, which takes one multiply.
  Value sum;
  for (size_t first = 0, end = 1; first < steps.size(); first = end++) {
    while (end < steps.size() && steps[end] == int64_t{2} * steps[end - 1])
      ++end;
    if (steps[first] == 0)
      continue;
    Value field = shift(index, -static_cast<int>(first));
    if (end < steps.size())
      field = bitAnd(field, (int64_t{1} << (end - first)) - 1);
    field = mul(field, steps[first]);
    sum = sum ? add(sum, field) : field;
  }
  return sum ? sum : zero(index.getType());
}

Value Builder::splatLike(Type type, Value scalar) {
  if (isa<VectorType>(type))
    return make<vector::BroadcastOp>(withElement(type, scalar.getType()), scalar);
  return isa<RankedTensorType>(type) ? make<SplatOp>(withElement(type, scalar.getType()), scalar)
                                     : scalar;
}

Value Builder::reshape(Value tile, ArrayRef<int64_t> shape) {
  const Type type = getTileType(shape, getElementTypeOrSelf(tile));
  return isTile(tile) ? make<ReshapeOp>(type, tile) : splatLike(type, tile);
}

Value Builder::transpose(Value tile) {
  SmallVector<int64_t> shape(getShape(tile.getType()));
  auto order = llvm::to_vector(llvm::seq(static_cast<int32_t>(shape.size())));
  std::swap(shape.back(), shape.end()[-2]);
  std::swap(order.back(), order.end()[-2]);
  const Type type = getTileType(shape, getElementTypeOrSelf(tile));
  const TypedAttr uniform = getUniformConstant(tile);
  return uniform ? constant(type, uniform) : make<PermuteOp>(type, tile, order);
}

Value Builder::rearrange(Value tile, ArrayRef<int8_t> map) {
  // Each bit gets a dimension of its own. Those that repeat come first, with a size of 1.
  const auto rank = static_cast<int32_t>(map.size());
  SmallVector<int64_t> shape(rank - getIndexBits(tile), 1);
  shape.resize(rank, 2);
  SmallVector<int32_t> order;
  int32_t repeated = 0;
  for (int8_t bit : llvm::reverse(map))
    order.push_back(bit == noBit ? repeated++ : rank - 1 - bit);
  const Type cube = getTileType(SmallVector<int64_t>(rank, 2), getElementTypeOrSelf(tile));
  return reshape(make<PermuteOp>(cube, make<BroadcastOp>(cube, reshape(tile, shape)), order),
                 int64_t{1} << rank);
}

SmallVector<Value> Builder::combine(Region &combiner, ValueRange left, ValueRange right) {
  const Type like = left.front().getType();
  IRMapping values;
  values.map(combiner.getArguments(), llvm::concat<Value>(left, right));
  auto lookUp = [&](ValueRange scalars) {
    return llvm::map_to_vector(scalars, [&](Value scalar) {
      return values.contains(scalar) ? values.lookup(scalar) : splatLike(like, scalar);
    });
  };
  for (Operation &op : combiner.front().without_terminator()) {
    const auto types = llvm::map_to_vector(op.getResultTypes(),
                                           [&](Type type) { return withElement(like, type); });
    if (isa<arith::ConstantOp>(op))
      values.map(op.getResult(0), constant(types.front(), getUniformConstant(op.getResult(0))));
    else if (isa<WhereOp>(op))
      values.map(op.getResult(0), make<arith::SelectOp>(lookUp(op.getOperands())));
    else
      values.map(op.getResults(), cloneWith(&op, lookUp(op.getOperands()), types)->getResults());
  }
  return lookUp(combiner.front().getTerminator()->getOperands());
}

SmallVector<Value> Builder::branch(Value condition, Body thenBody, Body elseBody) {
  if (std::optional<int64_t> known = getConstantInteger(condition))
    return *known ? thenBody() : elseBody();

  // The result types are known only once a body is built.
  std::array<Region, 2> regions;
  SmallVector<Value> yielded;
  for (auto [region, body] : llvm::zip(regions, std::array{thenBody, elseBody})) {
    InsertionGuard guard(*this);
    createBlock(&region);
    yielded = body();
    scf::YieldOp::create(*this, yielded);
  }
  auto op = scf::IfOp::create(*this, ValueRange(yielded).getTypes(), condition,
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  op.getThenRegion().takeBody(regions[0]);
  if (!yielded.empty() || !regions[1].front().without_terminator().empty())
    op.getElseRegion().takeBody(regions[1]);
  return op.getResults();
}

void Builder::when(Value condition, llvm::function_ref<void()> body) {
  auto nothing = [] { return SmallVector<Value>(); };
  branch(condition, [&] { return body(), nothing(); }, nothing);
}

void replaceWithWhere(RewriterBase &rewriter, scf::IfOp op) {
  for (Region &region : op->getRegions())
    for (Block &block : region)
      for (Operation &inner : llvm::make_early_inc_range(block.without_terminator()))
        rewriter.moveOpBefore(&inner, op);
  rewriter.setInsertionPoint(op);
  Builder b(op.getLoc(), rewriter);
  SmallVector<Value> chosen;
  for (OpResult result : op.getResults()) {
    unsigned i = result.getResultNumber();
    chosen.push_back(WhereOp::create(b, b.splatLike(result.getType(), op.getCondition()),
                                     op.thenYield().getOperand(i), op.elseYield().getOperand(i)));
  }
  rewriter.replaceOp(op, chosen);
}

} // namespace tile::ir
