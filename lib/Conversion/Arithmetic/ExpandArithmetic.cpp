#include "Arithmetic/Expander.h"

#include <numbers>

namespace tile::ir {

#define GEN_PASS_DEF_EXPANDARITHMETICPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

using Predicate = Builder::Predicate;

Value redo(Builder &b, Operation *op, ValueRange operands) {
  return b.cloneWith(op, operands, op->getResultTypes())->getResult(0);
}

/// Divides by 1 where the divisor is 0 or would overflow, and mends the result.
Value guardDivision(Builder &b, Operation *op) {
  const Value x = op->getOperand(0), y = op->getOperand(1);
  const bool isSigned = isa<arith::DivSIOp, arith::RemSIOp>(op),
             isQuotient = isa<arith::DivSIOp, arith::DivUIOp>(op);
  if (const std::optional<int64_t> known = getConstantInteger(y);
      known && known != 0 && known != -1)
    return nullptr;
  const Value isZero = b.equal(y, 0), zero = b.zero(x.getType());
  const Value isUnsafe = isSigned ? b.bitOr(isZero, b.equal(y, -1)) : isZero;
  const Value result = redo(b, op, {x, b.select(isUnsafe, b.integer(y.getType(), 1), y)});
  return isQuotient ? b.select(isUnsafe, b.select(isZero, zero, b.sub(zero, x)), result)
                    : b.select(isZero, x, result);
}

Value guardShift(Builder &b, Operation *op) {
  const Value x = op->getOperand(0), count = op->getOperand(1);
  const int64_t width = getElementBits(x.getType());
  if (const std::optional<int64_t> known = getConstantInteger(count); known >= 0 && known < width)
    return nullptr;
  if (isa<arith::ShRSIOp>(op))
    return redo(b, op, {x, b.make<arith::MinUIOp>(count, b.integer(x.getType(), width - 1))});
  return b.select(b.compare(Predicate::ult, count, width), redo(b, op, {x, count}),
                  b.zero(x.getType()));
}

/// A counter that steps past the largest integer would wrap and go on, so the loop counts the
/// distance from its start instead, without a sign.
void guardLoop(scf::ForOp loop) {
  const Value start = loop.getLowerBound(), stop = loop.getUpperBound();
  if (getConstantInteger(loop.getStep()) == 1 || loop.getUnsignedCmp())
    return;
  Builder b(loop);
  loop.setLowerBound(b.zero(start.getType()));
  loop.setUpperBound(b.sub(b.make<arith::MaxSIOp>(start, stop), start));
  loop.setUnsignedCmp(true);
  b.setInsertionPointToStart(loop.getBody());
  auto counter = arith::AddIOp::create(b, start, loop.getInductionVar());
  loop.getInductionVar().replaceAllUsesExcept(counter, counter);
}

Value saturateToInteger(Expander &b, Operation *op) {
  Value x = op->getOperand(0);
  if (getElementBits(x.getType()) < 32)
    x = b.convert(x, b.getF32Type());
  const Type type = op->getResult(0).getType();
  const unsigned width = getElementBits(type);
  const bool isSigned = isa<arith::FPToSIOp>(op);
  // PTX saturates by itself, but turns NaN into 0 only between these types.
  if (b.arch && x.getType().isF32() && width >= 8 && width <= 32) {
    const StringRef sign = isSigned ? "s" : "u";
    return b.resize(emitPtx(b, "cvt.rzi." + sign + Twine(width) + ".f32 $0, $1;", "=r,f",
                            b.getI32Type(), x, true)
                        .front(),
                    width, false);
  }
  const double limit = std::ldexp(1, static_cast<int>(width) - (isSigned ? 1 : 0));
  auto where = [&](arith::CmpFPredicate predicate, double bound, const APInt &value,
                   Value otherwise) {
    return b.select(b.make<arith::CmpFOp>(predicate, x, b.floating(x.getType(), bound)),
                    b.integer(type, value.getSExtValue()), otherwise);
  };
  Value result =
      where(arith::CmpFPredicate::OGE, limit,
            isSigned ? APInt::getSignedMaxValue(width) : APInt::getMaxValue(width), redo(b, op, x));
  if (isSigned)
    result = where(arith::CmpFPredicate::OLE, -limit, APInt::getSignedMinValue(width), result);
  return where(isSigned ? arith::CmpFPredicate::UNO : arith::CmpFPredicate::ULE, 0,
               APInt::getZero(width), result);
}

Value convertFromInteger(Expander &b, Operation *op) {
  const Type type = op->getResult(0).getType();
  if (getElementBits(type) >= 32)
    return nullptr;
  return b.convert(
      b.cloneWith(op, op->getOperands(), withElement(type, b.getF32Type()))->getResult(0),
      getElementTypeOrSelf(type));
}

Value changeSign(Builder &b, Operation *op) {
  const Value bits = b.toBits(op->getOperand(0));
  const int64_t sign = APInt::getSignMask(getElementBits(bits.getType())).getSExtValue();
  return b.bitcast(isa<math::AbsFOp>(op) ? b.bitAnd(bits, ~sign) : b.bitXor(bits, sign),
                   getElementTypeOrSelf(op->getResult(0)));
}

/// The hardware's approximations, which Triton uses too. docs/language.md has their error bounds.
Value makeFastForm(Expander &b, Operation *op, ValueRange x) {
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::DivFOp) { return b.approximate("div.full.f32", x); })
      .Case([&](math::SqrtOp) { return b.approximate("sqrt.approx.f32", x); })
      .Case([&](math::RsqrtOp) { return b.approximate("rsqrt.approx.f32", x); })
      .Case([&](math::Exp2Op) { return b.approximate("ex2.approx.ftz.f32", x); })
      .Case([&](math::ExpOp) {
        // Squaring reaches the denormals in one instruction, where `ex2` without `ftz` takes three.
        const Value root = b.approximate(
            "ex2.approx.ftz.f32",
            b.make<arith::MulFOp>(x[0], b.floating(b.getF32Type(), std::numbers::log2e / 2)));
        return b.make<arith::MulFOp>(root, root);
      })
      .Default(Value());
}

/// A float op on `x`, whose type the target has. Null for a function that is not in the table.
Value makeFloatOp(Expander &b, Operation *op, ValueRange x) {
  const Type type = x.front().getType();
  if (const Value fast = b.arch && type.isF32() ? makeFastForm(b, op, x) : nullptr)
    return fast;
  // Upstream would call libdevice for the first few.
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::MaxNumFOp) { return LLVM::MaxNumOp::create(b, x[0], x[1]); })
      .Case([&](arith::MinNumFOp) { return LLVM::MinNumOp::create(b, x[0], x[1]); })
      .Case([&](arith::RemFOp) { return b.callMath("fmod", x); })
      .Case([&](math::AbsFOp) { return b.callMath("abs", x); })
      .Case([&](math::PowFOp) { return b.callMath("pow", x); })
      .Case([&](math::RsqrtOp) {
        return b.make<arith::DivFOp>(b.floating(type, 1), b.callMath("sqrt", x));
      })
      .Default([&](auto) -> Value {
        if (isa<math::MathDialect>(op->getDialect()))
          return b.callMath(op->getName().stripDialect(), x);
        return b.cloneWith(op, x, isa<arith::CmpFOp>(op) ? getMaskType(type) : type)->getResult(0);
      });
}

/// fp32 has more than twice the digits of the narrow types, so rounding its result is exact.
FailureOr<Value> expandFloatOp(Expander &b, Operation *op) {
  const Type element = getElementTypeOrSelf(op->getOperand(0));
  const bool isFunction =
      isa<math::MathDialect>(op->getDialect()) || isa<arith::DivFOp, arith::RemFOp>(op);
  const bool isWidened =
      getElementBits(element) < 32 && (isFunction || !b.arch || b.isEmulated(element));
  if (!isWidened && !isFunction && !isa<arith::MaxNumFOp, arith::MinNumFOp>(op))
    return Value();
  const auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isWidened ? b.convert(operand, b.getF32Type()) : operand;
  });
  const Value result = makeFloatOp(b, op, operands);
  if (!result)
    return op->emitError() << "'" << op->getName() << "' is not supported";
  return isa<arith::CmpFOp>(op) ? result : b.convert(result, element);
}

/// Null for an op that stays.
FailureOr<Value> expand(Expander &b, Operation *op) {
  const Value first = op->getOperand(0);
  if (auto vector = dyn_cast<vector::FromElementsOp>(op))
    return b.arch ? b.packByteArithmetic(vector) : nullptr;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return guardDivision(b, op);
  if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
    return guardShift(b, op);
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return saturateToInteger(b, op);
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
    return convertFromInteger(b, op);
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return b.convert(first, getElementTypeOrSelf(op->getResult(0)));
  if (isa<arith::NegFOp, math::AbsFOp>(op) && getElementBits(first.getType()) < 32)
    return changeSign(b, op);
  if (isa<math::AbsIOp>(op))
    return b.make<arith::MaxSIOp>(first, b.sub(b.zero(first.getType()), first));
  if (isa<math::CountLeadingZerosOp>(op))
    return Value(
        LLVM::CountLeadingZerosOp::create(b, first.getType(), first, /*is_zero_poison=*/false));
  if (auto call = dyn_cast<MathOp>(op))
    return b.callMath(call.getFunction(), call.getInputs());
  if (isa<FloatType>(getElementTypeOrSelf(first)) && !isa<arith::BitcastOp>(op))
    return expandFloatOp(b, op);
  if (isa<math::MathDialect>(op->getDialect()))
    return op->emitError() << "'" << op->getName() << "' is not supported";
  return Value();
}

/// By now only ops that move values around see the types that the target lacks.
void turnIntoIntegers(Operation *op, unsigned arch) {
  Expander b(op, arch);
  auto toInteger = [&](Type type) {
    return withElement(type, b.getIntegerType(getElementBits(type)));
  };
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && b.isEmulated(constant.getType())) {
    if (auto elements = dyn_cast<DenseElementsAttr>(constant.getValue()))
      constant.setValueAttr(elements.bitcast(getElementTypeOrSelf(toInteger(constant.getType()))));
    else
      constant.setValueAttr(
          b.getIntegerAttr(toInteger(constant.getType()),
                           cast<FloatAttr>(constant.getValue()).getValue().bitcastToAPInt()));
  }
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      if (b.isEmulated(value.getType()))
        value.setType(toInteger(value.getType()));
  };
  retype(op->getResults());
  for (Region &region : op->getRegions())
    retype(region.getArguments());
}

struct ExpandArithmeticPass : impl::ExpandArithmeticPassBase<ExpandArithmeticPass> {
  using Base::Base;

  void runOnOperation() override {
    const unsigned level = cpuLevelOf({DeviceKind::Cpu, cpuLevel});
    const WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
        return op->emitError(
            "this pass works on scalars and vectors; run tile-distribute or tile-vectorize first");
      if (auto loop = dyn_cast<scf::ForOp>(op))
        guardLoop(loop);
      if (op->getNumOperands() == 0 ||
          !(isa<MathOp, vector::FromElementsOp>(op) ||
            isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect())))
        return success();
      Expander b(op, arch, level);
      const FailureOr<Value> expanded = expand(b, op);
      if (succeeded(expanded) && *expanded) {
        op->getResult(0).replaceAllUsesWith(*expanded);
        op->erase();
      }
      return LogicalResult(expanded);
    });
    if (result.wasInterrupted())
      return signalPassFailure();
    getOperation().getBody()->walk([&](Operation *op) { turnIntoIntegers(op, arch); });
  }
};

} // namespace
} // namespace tile::ir
