#include "Common/Elements.h"

#include "tile/Analysis/Carried.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tile::ir {

Type getLoweredElement(Type type) {
  const Type element = getElementTypeOrSelf(type);
  return isa<PointerType>(element) ? IntegerType::get(type.getContext(), 64) : element;
}

SmallVector<Value> lowerElementwise(Builder &b, Operation *op, ValueRange operands, Type like) {
  using Results = SmallVector<Value>;
  return llvm::TypeSwitch<Operation *, Results>(op)
      .Case<HintOp, PtrCastOp>([&](auto) { return Results{operands[0]}; })
      .Case([&](WhereOp) { return Results{b.select(operands[0], operands[1], operands[2])}; })
      .Case([&](FloorOp) { return Results{b.make<math::FloorOp>(operands[0])}; })
      .Case([&](CeilOp) { return Results{b.make<math::CeilOp>(operands[0])}; })
      .Case([&](QuotientOp) {
        const Value high = arith::MulUIExtendedOp::create(b, operands[0], operands[1]).getHigh();
        return Results{b.make<arith::ShRUIOp>(
            high, b.bitAnd(operands[2], getElementBits(high.getType()) - 1))};
      })
      .Case([&](AddPtrOp add) {
        return Results{
            b.add(operands[0], b.mul(b.resize(operands[1], 64, true), getPointeeBytes(add)))};
      })
      .Default([&](auto) -> Results {
        Operation *copy =
            b.cloneWith(op, operands, llvm::map_to_vector(op->getResultTypes(), [&](Type type) {
                          return withElement(like, getLoweredElement(type));
                        }));
        return copy->getNumResults() == 1 ? Results{b.foldNew(copy)} : Results(copy->getResults());
      });
}

void lowerScalarOps(Operation *function) {
  auto retype = [](ValueRange values) {
    for (Value value : values)
      if (isa<PointerType>(value.getType()))
        value.setType(getLoweredElement(value.getType()));
  };
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<HintOp, PtrCastOp, WhereOp, FloorOp, CeilOp, QuotientOp, AddPtrOp>(op)) {
      Builder b(op);
      op->replaceAllUsesWith(lowerElementwise(b, op, op->getOperands(), b.getI1Type()));
      op->erase();
      return WalkResult::skip();
    }
    retype(op->getResults());
    for (Region &region : op->getRegions())
      retype(region.getArguments());
    return WalkResult::advance();
  });
}

Value getFirstElement(Builder &b, const LinearIndex &index, Value part, ArrayRef<int8_t> map) {
  return b.add(
      b.sumSteps(part, llvm::map_to_vector(
                           map, [&](int8_t bit) { return bit == noBit ? 0 : index.steps[bit]; })),
      index.start);
}

SmallVector<uint32_t> getSubsets(uint32_t bits) {
  SmallVector<uint32_t> subsets = {0};
  while (subsets.back() != bits)
    subsets.push_back((subsets.back() - bits) & bits);
  return subsets;
}

Value Elements::lookUp(Value tile, uint32_t index) const {
  const Value element = hot.lookup({tile, index});
  return element ? element : cold.lookup({tile, index});
}

Value Elements::get(Value tile, uint32_t index) {
  if (!isTile(tile)) {
    if (!isa<PointerType>(tile.getType()))
      return tile;
    index = 0;
  }
  if (const Value known = lookUp(tile, index))
    return known;
  // Where the tile was made is outside as many loops as it can be, and dominates all its uses.
  Builder atDefinition(tile.getLoc(), tile.getContext());
  atDefinition.setInsertionPointAfterValue(tile);
  if (Operation *op = tile.getDefiningOp(); op && isTile(tile) && !Carried::of(tile))
    atDefinition.setInsertionPoint(op);
  Builder &b = coldBuilder ? *coldBuilder : atDefinition;
  const Value element =
      isTile(tile) ? make(b, tile, index) : PtrCastOp::create(b, b.getI64Type(), tile);
  return (coldBuilder ? cold : hot)[{tile, index}] = element;
}

SmallVector<Value> Elements::get(ValueRange tiles, uint32_t index) {
  return llvm::map_to_vector(tiles, [&](Value tile) { return get(tile, index); });
}

void Elements::set(Value tile, uint32_t index, Value element) {
  if (isTile(tile))
    hot[{tile, index}] = element;
  else
    scalarResults.emplace_back(tile, element);
}

Value Elements::make(Builder &b, Value tile, uint32_t index) {
  Operation *op = tile.getDefiningOp();
  if (auto shapeOp = dyn_cast<ShapeOpInterface>(op))
    return get(op->getOperand(0), mapIndex(index, shapeOp.getSourceBits()));
  if (auto splat = dyn_cast<SplatOp>(op))
    return get(splat.getScalar(), 0);

  // An element that is a known distance from another takes one add, which often folds into an
  // access.
  const IndexFacts facts = indices.get(tile);
  const uint32_t moved = index & ~facts.guardedBits() & facts.knownBits();
  if (moved)
    return b.add(get(tile, index & ~moved), facts.span(moved).value_or(0));
  if (const TypedAttr constant = getUniformConstant(tile))
    return b.constant(constant.getType(), constant);
  if (std::optional<LinearIndex> linear = getLinearIndex(op))
    return b.i32(linear->start);
  return lowerElementwise(b, op, get(op->getOperands(), index), b.getI1Type()).front();
}

SmallVector<Value> Elements::inColdBranch(Builder &b, Builder::Body body) {
  const llvm::SaveAndRestore builder(coldBuilder, &b);
  const llvm::SaveAndRestore table(cold);
  return body();
}

SmallVector<Value> Elements::afresh(Builder &b, Builder::Body body) {
  const llvm::SaveAndRestore table(hot, Table());
  return inColdBranch(b, body);
}

void Elements::lowerGridOps(func::FuncOp kernel, ValueRange ids, ValueRange programs,
                            Value status) {
  kernel.walk([&](Operation *op) {
    if (auto id = dyn_cast<ProgramIdOp>(op))
      id.replaceAllUsesWith(ids[id.getAxis()]);
    if (auto count = dyn_cast<NumProgramsOp>(op))
      count.replaceAllUsesWith(programs[count.getAxis()]);
    if (auto check = dyn_cast<AssertOp>(op)) {
      Builder b(op);
      b.when(b.bitNot(check.getCondition()), [&] {
        ThreadFailOp::create(b, check.getMessageAttr(), status, ids[0], ids[1], ids[2],
                             ValueRange());
      });
      replaced.insert(op);
    }
    if (auto report = dyn_cast<ReportOp>(op))
      lowerReport(report, ids, status);
  });
}

/// The elements whose offsets rise together are tested by their ends.
void Elements::lowerReport(ReportOp op, ValueRange ids, Value status) {
  Builder b(op);
  const Value mask = op.getMask(), offsets = op.getOffsets();
  const std::optional<Layout> layout = getLayout(mask.getType());
  IndexFacts facts = indices.get(offsets);
  // A guard seldom fails among neighbours, and often further apart.
  for (IndexFacts::Bit &bit : facts.bits)
    if (bit.isGuarded && bit.step >= widestAccess)
      bit.step.reset();
  const uint32_t held = layout ? imageOf(layout->registers) : (1U << getIndexBits(mask)) - 1,
                 rising = held & facts.nonNegativeBits(), run = layout || rising ? rising : held;
  Value mayFail = b.boolean(false);
  for (uint32_t first : getSubsets(held & ~run))
    mayFail = b.bitOr(mayBeTrue(b, mask, first, run), mayFail);
  b.when(mayFail, [&] {
    const SmallVector<Value> first = inColdBranch(b, [&]() -> SmallVector<Value> {
      Value fails = b.boolean(false), offset = b.i64(0);
      for (uint32_t index : getSubsets(held)) {
        offset = b.select(fails, offset, get(offsets, index));
        fails = b.bitOr(get(mask, index), fails);
      }
      return {fails, offset};
    });
    b.when(first[0], [&] {
      ThreadFailOp::create(
          b, op.getAccessAttr(), status, ids[0], ids[1], ids[2],
          ValueRange{b.i64(op.getParameter() + int64_t{1}), first[1], op.getExtent()});
    });
  });
  replaced.insert(op);
}

void Elements::finish(Operation *kernel) {
  // A new value may itself be an old one that was set earlier.
  for (auto [old, fresh] : llvm::reverse(scalarResults))
    old.replaceAllUsesWith(fresh);
  eraseDeadCode(kernel, replaced);
}

Value Elements::isLinear(Builder &b, Value tile, uint32_t first, uint32_t run) {
  Value holds = b.boolean(true);
  SetVector<std::tuple<Value, uint32_t, uint32_t>> runs;
  runs.insert({tile, first, run});
  for (size_t next = 0; next < runs.size(); ++next) {
    const auto [value, start, bits] = runs[next];
    const IndexFacts facts = indices.get(value);
    if (!(facts.guardedBits() & bits))
      continue;
    Operation *op = value.getDefiningOp();
    if (auto shapeOp = dyn_cast<ShapeOpInterface>(op)) {
      runs.insert({op->getOperand(0), mapIndex(start, shapeOp.getSourceBits()),
                   mapIndex(bits, shapeOp.getSourceBits())});
      continue;
    }
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile))
      runs.insert({operand, start, bits});
    // If the operand rises through the run, and the ends are the right distance apart, so is all
    // between.
    const std::optional<bool> isSigned = isSignedBreak(op);
    if (!isSigned || !(bits & ~indices.get(op->getOperand(0)).uniformBits()))
      continue;
    const std::optional<int64_t> span = facts.span(bits);
    if (!span)
      return b.boolean(false);
    holds = b.bitAnd(holds, isMonotonic(b, op->getOperand(0), start, bits, *isSigned));
    if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
      holds = b.bitAnd(holds, staysInPeriod(b, op, start, bits, *isSigned));
    else
      holds = b.bitAnd(holds, b.equal(b.sub(get(value, start | bits), get(value, start)), *span));
  }
  return holds;
}

/// Whether a rising run has one quotient, without dividing its last element too.
Value Elements::staysInPeriod(Builder &b, Operation *division, uint32_t first, uint32_t run,
                              bool isSigned) {
  using enum arith::CmpIPredicate;
  const Value x = get(division->getOperand(0), first), period = get(division->getOperand(1), first);
  const Value rest =
      isSigned ? b.make<arith::RemSIOp>(x, period) : b.make<arith::RemUIOp>(x, period);
  const Value isUsual = isSigned ? b.bitAnd(b.compare(sge, x, 0), b.compare(sgt, period, 0))
                                 : b.compare(ne, period, 0);
  return b.bitAnd(isUsual, b.compare(ugt, b.sub(period, rest),
                                     indices.get(division->getOperand(0)).span(run).value_or(-1)));
}

/// Whether a run that is linear also rises from its first element to its last without wrapping.
Value Elements::isMonotonic(Builder &b, Value tile, uint32_t first, uint32_t run, bool isSigned) {
  const IndexFacts facts = indices.get(tile);
  const unsigned width = getElementBits(tile.getType());
  const std::optional<int64_t> span = facts.span(run);
  if (!span || (run & ~facts.nonNegativeBits()) || !llvm::isIntN(width, *span))
    return b.boolean(false);
  if (!(run & ~facts.uniformBits() & ~facts.bitsWithin(width - 1)))
    return b.boolean(true);
  return b.compare(isSigned ? Builder::Predicate::sle : Builder::Predicate::ule, get(tile, first),
                   get(tile, first | run));
}

Value Elements::test(Builder &b, Value mask, uint32_t first, uint32_t run, bool all) {
  if (!mask)
    return b.boolean(true);
  const IndexFacts facts = indices.get(mask);
  run &= ~(facts.uniformBits() & ~facts.guardedBits());
  if (!run)
    return get(mask, first);
  if (!(run & ~facts.uniformBits())) {
    const Value isUniform = isLinear(b, mask, first, run);
    return all ? b.bitAnd(isUniform, get(mask, first))
               : b.bitOr(b.bitNot(isUniform), get(mask, first));
  }
  Operation *op = mask.getDefiningOp();
  if (auto shapeOp = dyn_cast_if_present<ShapeOpInterface>(op))
    return test(b, op->getOperand(0), mapIndex(first, shapeOp.getSourceBits()),
                mapIndex(run, shapeOp.getSourceBits()), all);
  if (isa_and_present<arith::AndIOp>(op) && recomputable.contains(mask)) {
    const Value left = test(b, op->getOperand(0), first, run, all);
    return b.bitAnd(left, test(b, op->getOperand(1), first, run, all));
  }
  if (auto comparison = dyn_cast_if_present<arith::CmpIOp>(op))
    if (const Value result = testComparison(b, comparison, first, run, all))
      return result;
  return combineRun(b, mask, first, run, all);
}

/// A rising run is compared with a uniform bound by its two ends. Null for other comparisons.
Value Elements::testComparison(Builder &b, arith::CmpIOp op, uint32_t first, uint32_t run,
                               bool all) {
  using enum arith::CmpIPredicate;
  const bool boundIsRight = !(run & ~indices.get(op.getRhs()).uniformBits());
  const Value rising = op->getOperand(boundIsRight ? 0 : 1),
              bound = op->getOperand(boundIsRight ? 1 : 0);
  if (op.getPredicate() == eq || op.getPredicate() == ne ||
      (run & ~(indices.get(bound).uniformBits() & indices.get(rising).nonNegativeBits())))
    return nullptr;
  Value isRegular = isLinear(b, rising, first, run);
  isRegular = b.bitAnd(isRegular, isLinear(b, bound, first, run));
  isRegular = b.bitAnd(isRegular, isMonotonic(b, rising, first, run, op.getPredicate() <= sge));
  const bool endsFalse =
      llvm::is_contained({slt, sle, ult, ule}, op.getPredicate()) == boundIsRight;
  const Value end = get(op.getResult(), endsFalse == all ? first | run : first);
  return all ? b.bitAnd(isRegular, end) : b.bitOr(b.bitNot(isRegular), end);
}

std::pair<arith::CmpIOp, uint32_t> Elements::findRange(Value mask, uint32_t first,
                                                       ArrayRef<int8_t> order) const {
  const uint32_t run = imageOf(order);
  auto varies = [&](Value tile) {
    const IndexFacts facts = indices.get(tile);
    return (run & ~(facts.uniformBits() & ~facts.guardedBits())) != 0;
  };
  Operation *op = mask.getDefiningOp();
  if (auto shapeOp = dyn_cast_if_present<ShapeOpInterface>(op))
    return findRange(op->getOperand(0), mapIndex(first, shapeOp.getSourceBits()),
                     composeBits(order, shapeOp.getSourceBits()));
  if (isa_and_present<arith::AndIOp>(op) && recomputable.contains(mask) &&
      varies(op->getOperand(0)) != varies(op->getOperand(1)))
    return findRange(op->getOperand(varies(op->getOperand(0)) ? 0 : 1), first, order);
  auto range = dyn_cast_if_present<arith::CmpIOp>(op);
  if (!range ||
      !llvm::is_contained({arith::CmpIPredicate::slt, arith::CmpIPredicate::ult},
                          range.getPredicate()) ||
      varies(range.getRhs()))
    return {};
  const IndexFacts facts = indices.get(range.getLhs());
  const bool rises = ArrayRef<int8_t>(facts.risingBits(1)).take_front(order.size()) == order &&
                     !(run & ~facts.bitsWithin(getElementBits(range.getLhs().getType()) - 1));
  return {rises ? range : nullptr, first};
}

Value Elements::combineRun(Builder &b, Value mask, uint32_t first, uint32_t run, bool all) {
  Value result = b.boolean(all);
  for (uint32_t offset : getSubsets(run))
    result = all ? b.bitAnd(result, get(mask, first | offset))
                 : b.bitOr(result, get(mask, first | offset));
  return result;
}

} // namespace tile::ir
