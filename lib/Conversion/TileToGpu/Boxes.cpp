#include "TileToGpu/Boxes.h"

#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

using enum Builder::Predicate;

uint32_t getAllBits(Value tile) { return (1U << getIndexBits(tile)) - 1; }

} // namespace

std::optional<Box> BoxFinder::find(Builder &b, LoadOp load) {
  const Value pointer = load.getPointer(), mask = load.getMask();
  const MatrixBits bits(load.getType());
  const unsigned bytes = getElementBytes(load.getType());
  if (!bits.batch.empty() || bits.rows.size() < 3 || 1U << bits.rows.size() > TensorMap::maxRows ||
      !recomputable.contains(pointer) || (mask && !recomputable.contains(mask)) ||
      bytes << indices.getVectorBits(load) < widestAccess ||
      !ArrayRef(indices.getContiguousBits(load))
           .take_front(bits.columns.size())
           .equals(bits.columns))
    return std::nullopt;
  Value holds = isLinear(b, pointer, 0, imageOf(bits.columns));
  const std::optional<Stride> stride = findStride(b, pointer, bits.rows, holds);
  if (!stride || stride->factor <= 0)
    return std::nullopt;

  const bool mayWrap = !getConstantInteger(holds);
  const ArrayRef<int64_t> shape = getShape(load.getType());
  std::array<Value, 2> counts = {b.i32(shape[0]), b.i32(shape[1])};
  if (mask)
    applyMask(b, mask, bits.rows, bits.columns, holds, counts);
  Box box{holds,
          get(pointer, 0),
          b.i64(stride->factor),
          counts[0],
          b.mul(counts[1], bytes),
          {std::min<uint32_t>(shape[1] * bytes, TensorMap::maxRowBytes),
           static_cast<uint32_t>(shape[0]), stride->factor, stride->parameters},
          mayWrap};
  for (uint32_t parameter : stride->parameters)
    box.stride =
        b.mul(box.stride,
              b.resize(load->getParentOfType<func::FuncOp>().getArgument(parameter), 64, true));
  for (Value condition : {b.equal(b.bitAnd(box.rowBytes, widestAccess - 1), 0),
                          // TMA takes longer over a row of zeros than over one that it reads.
                          b.compare(ugt, box.rows, shape[0] / 2),
                          b.compare(ult, b.add(box.stride, -1), TensorMap::maxStride)})
    box.holds = b.bitAnd(box.holds, condition);
  return isZeroConstant(box.holds) ? std::nullopt : std::optional(box);
}

/// What the next row adds to `tile`, as a product that the host can compute.
std::optional<BoxFinder::Stride> BoxFinder::findStride(Builder &b, Value tile,
                                                       ArrayRef<int8_t> rows, Value &holds) {
  const IndexFacts facts = indices.get(tile);
  const std::optional<int64_t> step = facts.span(mapIndex(1, rows));
  if (step && llvm::all_of(llvm::seq(rows.size()), [&](size_t i) {
        return facts.span(mapIndex(1U << i, rows)) == *step * (1 << i);
      })) {
    holds = b.bitAnd(holds, isLinear(b, tile, 0, getAllBits(tile)));
    return Stride{*step};
  }
  Operation *op = tile.getDefiningOp();
  if (auto shapeOp = dyn_cast<ShapeOpInterface>(op))
    return findStride(b, op->getOperand(0), composeBits(rows, shapeOp.getSourceBits()), holds);
  if (isa<HintOp, arith::ExtSIOp>(op))
    return findStride(b, op->getOperand(0), rows, holds);
  if (!isa<AddPtrOp, arith::AddIOp, arith::MulIOp>(op))
    return std::nullopt;

  std::optional<Stride> left = findStride(b, op->getOperand(0), rows, holds),
                        right = left ? findStride(b, op->getOperand(1), rows, holds) : std::nullopt;
  if (!left || !right || (left->factor && right->factor) ||
      (isa<AddPtrOp>(op) &&
       llvm::MulOverflow<int64_t>(right->factor, getPointeeBytes(tile), right->factor)))
    return std::nullopt;
  Stride &varying = left->factor ? *left : *right;
  if (isa<arith::MulIOp>(op) && varying.factor &&
      !multiply(varying, op->getOperand(left->factor ? 1 : 0)))
    return std::nullopt;
  return varying;
}

/// False unless `uniform` is a product of constants and parameters.
bool BoxFinder::multiply(Stride &stride, Value uniform) {
  if (const std::optional<int64_t> constant = getConstantInteger(uniform))
    return !llvm::MulOverflow(stride.factor, *constant, stride.factor);
  if (auto argument = dyn_cast<BlockArgument>(uniform)) {
    stride.parameters.push_back(argument.getArgNumber());
    return isa<func::FuncOp>(argument.getOwner()->getParentOp()) &&
           getElementBits(argument.getType()) >= 32;
  }
  Operation *op = uniform.getDefiningOp();
  return isa<SplatOp, ShapeOpInterface, HintOp, arith::ExtSIOp, arith::MulIOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value factor) { return multiply(stride, factor); });
}

/// Each part of the mask either bounds the rows or the columns, or has to be true everywhere.
void BoxFinder::applyMask(Builder &b, Value mask, ArrayRef<int8_t> rows, ArrayRef<int8_t> columns,
                          Value &holds, std::array<Value, 2> &counts) {
  Operation *op = mask.getDefiningOp();
  if (auto shapeOp = dyn_cast<ShapeOpInterface>(op))
    return applyMask(b, op->getOperand(0), composeBits(rows, shapeOp.getSourceBits()),
                     composeBits(columns, shapeOp.getSourceBits()), holds, counts);
  if (isa<arith::AndIOp>(op)) {
    for (Value part : op->getOperands())
      applyMask(b, part, rows, columns, holds, counts);
    return;
  }
  const IndexFacts facts = indices.get(mask);
  for (auto [along, across, count] :
       llvm::zip(std::array{rows, columns}, std::array{columns, rows}, counts)) {
    arith::CmpIOp range = findRange(mask, 0, along).first;
    if (!range || (imageOf(across) & (~facts.uniformBits() | facts.guardedBits())))
      continue;
    const Value left = b.sub(get(range.getRhs(), 0), get(range.getLhs(), 0)),
                wide = b.resize(left, std::max(getElementBits(left.getType()), 32U), false),
                kept = b.make<arith::MinUIOp>(wide, b.integer(wide.getType(), 1 << along.size()));
    count =
        b.make<arith::MinSIOp>(count, b.select(get(mask, 0), b.resize(kept, 32, false), b.i32(0)));
    return;
  }
  holds = b.bitAnd(holds, isAllTrue(b, mask, 0, getAllBits(mask)));
}

void copyBox(Builder &b, const Box &box, unsigned map, Value base, SharedType type, Value target,
             Value full) {
  const int64_t rows = box.map.rows, width = box.map.rowBytes,
                wholeWidth = getShape(type.getTile())[1] * getElementBytes(type.getTile());
  const Value y = b.sub(b.i32(rows), box.rows),
              shift = b.add(b.mul(b.resize(y, 64, false), box.stride), width),
              origin = b.sub(b.sub(box.address, base), shift),
              low = b.bitAnd(b.resize(b.shift(origin, -4), 32, false),
                             (1 << (TensorMap::lowBits - 4)) - 1),
              high = b.resize(b.shift(origin, -TensorMap::lowBits), 32, false);
  SmallVector<std::array<Value, 3>> strips;
  for (int64_t end = width; end <= wholeWidth; end += width) {
    const Value kept = b.make<arith::MinUIOp>(box.rowBytes, b.i32(end));
    strips.push_back({b.add(target, (end - width) * rows), b.sub(b.i32(end), kept),
                      b.add(low, b.shift(kept, -4))});
  }
  b.when(ThreadElectOp::create(b), [&] {
    ThreadMbarrierOp::create(b, MbarrierAction::Expect, full, b.i32(rows * wholeWidth),
                             b.boolean(true));
    for (auto [to, x, start] : strips)
      ThreadCopyBoxOp::create(b, to, full, map, x, y, start, high);
  });
}

} // namespace tile::ir
