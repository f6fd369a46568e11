// The verifiers of the matrix product in all its forms, and of the ops that feed it.
#include "tile/Dialect/MmaLayouts.h"

namespace tile::ir {
namespace {

bool isFp8(Type type) { return isa<Float8E4M3FNType, Float8E5M2Type>(type); }
bool isMatrix(Type type) { return getShape(type).size() == 2 || getShape(type).size() == 3; }

LogicalResult verifyProduct(Operation *op, bool transposesA, bool transposesB) {
  const Type a = getHeldType(op->getOperand(0).getType()),
             b = getHeldType(op->getOperand(1).getType()), sums = op->getResult(0).getType();
  if (!isMatrix(sums) || getShape(a).size() != getShape(sums).size() ||
      getShape(b).size() != getShape(sums).size())
    return op->emitOpError("needs three tiles of rank 2, or three of rank 3");
  const MatrixBits left(a, transposesA), right(b, transposesB), result(sums);
  if (left.columns.size() != right.rows.size() || left.rows.size() != result.rows.size() ||
      right.columns.size() != result.columns.size() || left.batch.size() != result.batch.size() ||
      right.batch.size() != result.batch.size())
    return op->emitOpError("needs the shapes (M, K), (K, N) and (M, N)");

  const Type element = getElementTypeOrSelf(a), other = getElementTypeOrSelf(b),
             sum = getElementTypeOrSelf(sums);
  const bool addsUp = element.isInteger()
                          ? (element.isInteger(8) || element == sum) && sum.isInteger(32)
                      : element.isF64() ? sum.isF64()
                                        : isa<FloatType>(element) && sum.isF32();
  if (!addsUp || (element != other && !(isFp8(element) && isFp8(other))))
    return op->emitOpError() << "cannot add up products of " << element << " and " << other
                             << " in " << sum;
  return success();
}

bool fitsUnit(MmaOp op, const Factor &factor) {
  const Type sum = getElementTypeOrSelf(op.getType());
  if (op.getUnit() == MmaUnit::Thread)
    return factor.element == sum && !isTile(factor.value);
  if (factor.depth.size() < factor.stepBits || factor.element.isF64() ||
      factor.element.isInteger(32))
    return false;
  const MatrixBits sums(op.getType());
  return op.isAsync() ? sums.rows.size() >= 6 && sums.columns.size() >= 4 && !isTile(op.getB()) &&
                            (factor.depth.front() == 0 || getElementBits(factor.element) == 16)
                      : !isFp8(factor.element);
}

LogicalResult verifyPassesThrough(Operation *op) {
  return llvm::equal(op->getOperandTypes(), op->getResultTypes())
             ? success()
             : op->emitOpError("gives the types of its inputs");
}

LogicalResult verifyHolds(Operation *op, SharedType shared, Type tile) {
  return shared.getTile() == getTileType(getShape(tile), getElementTypeOrSelf(tile))
             ? success()
             : op->emitOpError("must keep the tile's shape and element type");
}

} // namespace

LogicalResult SharedType::verify(function_ref<InFlightDiagnostic()> emitError, Type tile) {
  if (!isTileType(tile) || !isMatrix(tile) || cast<RankedTensorType>(tile).getEncoding() ||
      !getElementTypeOrSelf(tile).isIntOrFloat() || getElementBits(tile) % 8)
    return emitError() << "shared memory holds matrices of numbers without a layout, not " << tile;
  return success();
}

uint32_t SharedType::getBytes() const {
  return llvm::alignTo(getElementBytes(getTile()) << getIndexBits(getTile()), alignment);
}

LogicalResult DotOp::verify() { return verifyProduct(*this, false, false); }

LogicalResult ScratchDotOp::verify() {
  return llvm::all_of(getSizes(),
                      [](int64_t size) { return size > 0 && llvm::isPowerOf2_64(size); })
             ? success()
             : emitOpError("needs sizes that are powers of two");
}

LogicalResult MmaOp::verify() {
  if (failed(verifyProduct(*this, getTransposeA(), getTransposeB())))
    return failure();
  if (!fitsUnit(*this, Factor(*this, true)) || !fitsUnit(*this, Factor(*this, false)))
    return emitOpError() << "cannot run on the unit '" << stringifyMmaUnit(getUnit()) << "'";
  return success();
}

LogicalResult MmaWaitOp::verify() { return verifyPassesThrough(*this); }
LogicalResult StashOp::verify() { return verifyHolds(*this, getType(), getSource().getType()); }
LogicalResult UnstashOp::verify() { return verifyHolds(*this, getSource().getType(), getType()); }

LogicalResult SendOp::verify() {
  const Type tile = getSource().getType();
  return SharedType::verify([&] { return emitOpError(); },
                            getTileType(getShape(tile), getElementTypeOrSelf(tile)));
}

LoadOp SendOp::getLoad() {
  auto load = getSource().getDefiningOp<LoadOp>();
  return load && load->hasOneUse() && load->getNextNode() == *this && !load.signals() ? load
                                                                                      : nullptr;
}

LogicalResult ThreadWgmmaWaitOp::verify() { return verifyPassesThrough(*this); }

LogicalResult ThreadLoadMatrixOp::verify() {
  return llvm::is_contained({1U, 2U, 4U}, getNumResults()) ? success()
                                                           : emitOpError("gives 1, 2 or 4 words");
}

LogicalResult ThreadMmaOp::verify() {
  return getInputs().size() == 10 && getSums().size() == 4
             ? success()
             : emitOpError("takes 10 registers and gives 4");
}

LogicalResult ThreadWgmmaOp::verify() {
  const size_t sums = getSums().size(), steps = getB().size();
  if (steps == 0 || getA().empty() ||
      getA().size() != steps * (getA().front().getType().isInteger(64) ? 1 : 4))
    return emitOpError("needs one descriptor or 4 words of 'a' for each descriptor of 'b'");
  if (sums == 0 || sums % 4 || sums > 128 || (!getAddends().empty() && getAddends().size() != sums))
    return emitOpError("gives a multiple of 4 sums up to 128, and takes as many or none");
  return success();
}

} // namespace tile::ir
