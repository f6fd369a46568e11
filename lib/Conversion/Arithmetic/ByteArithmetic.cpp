// A GPU has no 8-bit registers. LLVM cleans the high bits after every step, though sums and
// products that end up as bytes again never look at them.
#include "Arithmetic/Expander.h"

namespace tile::ir {
namespace {

bool ignoresHighBits(Value value) {
  return isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(value.getDefiningOp()) &&
         value.hasOneUse();
}

/// An `i32` whose low byte is `value`.
Value computeInWord(Builder &b, Value value) {
  Operation *op = value.getDefiningOp();
  if (ignoresHighBits(value)) {
    const auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return computeInWord(b, operand); });
    return b.cloneWith(op, operands, b.getI32Type())->getResult(0);
  }
  auto cast = isa_and_present<vector::ToElementsOp>(op)
                  ? op->getOperand(0).getDefiningOp<vector::BitCastOp>()
                  : nullptr;
  if (!cast || getElementBits(cast.getSource().getType()) != 32)
    return b.resize(value, 32, false);
  const int byte = static_cast<int>(llvm::cast<OpResult>(value).getResultNumber());
  return b.shift(b.make<vector::ExtractOp>(cast.getSource(), byte / 4), -8 * (byte % 4));
}

} // namespace

Value Expander::packByteArithmetic(vector::FromElementsOp op) {
  const OperandRange bytes = op.getElements();
  if (!op.getType().getElementType().isInteger(8) || bytes.size() % 4 != 0 ||
      !llvm::all_of(bytes, ignoresHighBits))
    return nullptr;
  auto pick = [&](Value low, Value high, StringRef selector) {
    return emitPtx(*this, "prmt.b32 $0, $1, $2, " + selector + ";", "=r,r,r", getI32Type(),
                   {low, high}, true)
        .front();
  };
  SmallVector<Value> words;
  for (size_t first = 0; first < bytes.size(); first += 4) {
    const auto parts = llvm::map_to_vector(bytes.slice(first, 4),
                                           [&](Value byte) { return computeInWord(*this, byte); });
    const Value low = pick(parts[0], parts[1], "0x0040");
    words.push_back(pick(low, pick(parts[2], parts[3], "0x0040"), "0x5410"));
  }
  return reinterpret(*this, joinScalars(*this, words), op.getType());
}

} // namespace tile::ir
