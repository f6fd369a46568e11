// An `OpBuilder` with a current location and short names for arithmetic, which folds as it builds.
#pragma once

#include "tile/Dialect/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace tile::ir {

/// Operands may be scalars, tiles or vectors; an integer operand takes the type of the other.
class Builder : public ImplicitLocOpBuilder {
public:
  using Predicate = arith::CmpIPredicate;
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Builds before `op`, at its location.
  explicit Builder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  template <typename Op, typename... Arguments> Value make(Arguments &&...arguments) {
    return foldNew(Op::create(*this, getLoc(), std::forward<Arguments>(arguments)...));
  }
  /// The one result of a new op, or what it folds to, in which case the op is erased.
  Value foldNew(Operation *op);
  /// A copy of `op` with other operands and result types, and no regions.
  Operation *cloneWith(Operation *op, ValueRange operands, TypeRange types);

  Value constant(Type type, TypedAttr element);
  /// `value` wraps to the width of `type`.
  Value integer(Type type, int64_t value);
  Value floating(Type type, double value);
  Value zero(Type type);
  Value i32(int64_t value) { return integer(getI32Type(), value); }
  Value i64(int64_t value) { return integer(getI64Type(), value); }
  Value boolean(bool value) { return integer(getI1Type(), value ? 1 : 0); }

  Value add(Value a, Value b) { return make<arith::AddIOp>(a, b); }
  Value add(Value a, int64_t b) { return b ? add(a, like(a, b)) : a; }
  Value sub(Value a, Value b) { return make<arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return make<arith::MulIOp>(a, b); }
  Value mul(Value a, int64_t b) { return b == 1 ? a : mul(a, like(a, b)); }
  Value bitAnd(Value a, Value b) { return make<arith::AndIOp>(a, b); }
  Value bitAnd(Value a, int64_t b) { return bitAnd(a, like(a, b)); }
  Value bitOr(Value a, Value b) { return make<arith::OrIOp>(a, b); }
  Value bitOr(Value a, int64_t b) { return bitOr(a, like(a, b)); }
  Value bitXor(Value a, Value b) { return make<arith::XOrIOp>(a, b); }
  Value bitXor(Value a, int64_t b) { return b ? bitXor(a, like(a, b)) : a; }
  Value bitNot(Value a) { return bitXor(a, -1); }
  /// Left for a positive count, and logically right for a negative one.
  Value shift(Value a, int count);
  Value compare(Predicate predicate, Value a, Value b) {
    return make<arith::CmpIOp>(predicate, a, b);
  }
  Value compare(Predicate predicate, Value a, int64_t b) {
    return compare(predicate, a, like(a, b));
  }
  Value equal(Value a, Value b) { return compare(Predicate::eq, a, b); }
  Value equal(Value a, int64_t b) { return compare(Predicate::eq, a, b); }
  Value select(Value condition, Value a, Value b) { return make<arith::SelectOp>(condition, a, b); }

  /// Extends or truncates an integer.
  Value resize(Value a, unsigned bits, bool isSigned);
  /// Extends or rounds a float.
  Value convertFloat(Value a, Type element);
  Value bitcast(Value a, Type element) {
    return make<arith::BitcastOp>(withElement(a.getType(), element), a);
  }
  /// A float's bits; an integer stays as it is.
  Value toBits(Value a) { return bitcast(a, getIntegerType(getElementBits(a.getType()))); }
  /// `mapIndex` on a run-time index.
  Value mapIndex(Value index, ArrayRef<int8_t> map);
  /// The sum of `steps[i]` over the set bits `i` of `index`, which has no other bits.
  Value sumSteps(Value index, ArrayRef<int32_t> steps);

  /// A tile or vector like `type` that repeats `scalar`, or `scalar` itself if `type` is a scalar.
  Value splatLike(Type type, Value scalar);

  /// A scalar counts as a tile of one element.
  Value reshape(Value tile, ArrayRef<int64_t> shape);
  /// Swaps the last two dimensions.
  Value transpose(Value tile);
  /// Extends numbers with their sign.
  Value widen(Value a, Type element) {
    return element.isInteger() ? resize(a, getElementBits(element), true)
                               : convertFloat(a, element);
  }
  /// The 1-D tile whose index bit `i` is bit `map[i]` of `tile`. `map` names each of those bits.
  Value rearrange(Value tile, ArrayRef<int8_t> map);
  /// Applies the combiner of a collective op to scalars, tiles or vectors.
  SmallVector<Value> combine(Region &combiner, ValueRange left, ValueRange right);

  using Body = llvm::function_ref<SmallVector<Value>()>;
  /// An `scf.if` with the results that the bodies return. Only the taken body is built when the
  /// condition is constant.
  SmallVector<Value> branch(Value condition, Body thenBody, Body elseBody);
  void when(Value condition, llvm::function_ref<void()> body);

private:
  Value like(Value a, int64_t b) { return integer(a.getType(), b); }
};

/// Runs both branches of `op`, which must have no effects and no regions, and chooses between their
/// results.
void replaceWithWhere(RewriterBase &rewriter, scf::IfOp op);

} // namespace tile::ir
