// The operators, where at least one operand is known only at run time.
#include "Evaluator/Constants.h"
#include "Evaluator/Semantics.h"

namespace tile::dsl {

namespace arith = mlir::arith;
using enum Operator;

[[noreturn]] static void refuse(Operator op, const Value &left, const Value &right) {
  complain("cannot apply '" + spelling(op) + "' to " + describe(left) + " and " + describe(right));
}

DType Semantics::commonType(const Value &left, const Value &right, bool divides) {
  const Type a = typeOf(left), b = typeOf(right);
  if (a.isPointer || b.isPointer)
    complain("expected numbers, but this is " + describe(a.isPointer ? left : right));
  const DType type = promote(a.dtype, b.dtype, left.isNumber(), right.isNumber(), divides);
  const Integer lowest = isSigned(type) ? -(Integer{1} << (bitsOf(type) - 1)) : 0;
  for (const Value *operand : {&left, &right})
    if (const auto *literal = operand->get<Integer>();
        literal && !isFloat(type) && (*literal < lowest || (*literal - lowest) >> bitsOf(type)))
      complain(describe(*operand) + " is out of range for " + toText(type));
  return type;
}

Tensor Semantics::unary(Operator op, const Tensor &operand) {
  if (op == Not)
    return {b.bitNot(toBool(operand).ir), {DType::Bool}};
  if (operand.type.isPointer || (op == Invert && operand.type.isFloat()))
    complain("cannot apply '" + spelling(op) + "' to " + describe(operand));
  if (op == Plus)
    return operand;
  return compute({operand}, operand.type.dtype, [&](mlir::ValueRange x) {
    if (operand.type.isFloat())
      return b.make<arith::NegFOp>(x[0]);
    return op == Invert ? b.bitNot(x[0]) : b.sub(b.zero(x[0].getType()), x[0]);
  });
}

Tensor Semantics::binary(Operator op, const Value &left, const Value &right) {
  if (isComparison(op))
    return compare(op, left, right);
  if (op == Power)
    return raise(left, right);
  if (typeOf(left).isPointer || typeOf(right).isPointer)
    return offsetPointer(op, left, right);

  DType type = commonType(left, right, op == Divide || op == FloorDivide || op == Modulo);
  if (op == Divide && !isFloat(type))
    type = DType::F32;
  if (op == MatrixMultiply || (isFloat(type) && op > Divide && op != Modulo))
    refuse(op, left, right);
  // The left operand alone decides whether `>>` keeps the sign.
  const bool hasSign = isSigned(op == ShiftRight ? typeOf(left).dtype : type);
  return compute({left, right}, type, [&](mlir::ValueRange x) {
    return isFloat(type) ? emitFloat(op, x[0], x[1]) : emitInteger(op, hasSign, x[0], x[1]);
  });
}

mlir::Value Semantics::emitInteger(Operator op, bool hasSign, mlir::Value x, mlir::Value y) {
  switch (op) {
  case Add:
    return b.add(x, y);
  case Subtract:
    return b.sub(x, y);
  case Multiply:
    return b.mul(x, y);
  case FloorDivide:
    return hasSign ? b.make<arith::DivSIOp>(x, y) : b.make<arith::DivUIOp>(x, y);
  case Modulo:
    return hasSign ? b.make<arith::RemSIOp>(x, y) : b.make<arith::RemUIOp>(x, y);
  case ShiftLeft:
    return b.make<arith::ShLIOp>(x, y);
  case ShiftRight:
    return hasSign ? b.make<arith::ShRSIOp>(x, y) : b.make<arith::ShRUIOp>(x, y);
  case BitAnd:
    return b.bitAnd(x, y);
  case BitOr:
    return b.bitOr(x, y);
  default:
    return b.bitXor(x, y);
  }
}

mlir::Value Semantics::emitFloat(Operator op, mlir::Value x, mlir::Value y) {
  switch (op) {
  case Add:
    return b.make<arith::AddFOp>(x, y);
  case Subtract:
    return b.make<arith::SubFOp>(x, y);
  case Multiply:
    return b.make<arith::MulFOp>(x, y);
  case Divide:
    return b.make<arith::DivFOp>(x, y);
  default:
    return b.make<arith::RemFOp>(x, y);
  }
}

/// Triton has no `**` on tiles. A small constant power has one obvious meaning, so it is allowed.
Tensor Semantics::raise(const Value &base, const Value &exponent) {
  const auto *count = exponent.get<Integer>();
  if (!count || *count < 1 || *count > 16)
    complain("'**' at run time needs a constant exponent from 1 to 16; use libdevice.pow");
  Tensor result = toTensor(base);
  for (Integer i = 1; i < *count; ++i)
    result = binary(Multiply, result, base);
  return result;
}

Tensor Semantics::offsetPointer(Operator op, const Value &left, const Value &right) {
  const bool isLeft = typeOf(left).isPointer;
  const Value &distance = isLeft ? right : left;
  if (!typeOf(distance).isInteger() || (op != Add && (op != Subtract || !isLeft)))
    refuse(op, left, right);
  Tensor offset = toTensor(distance);
  if (bitsOf(offset.type.dtype) < 32 || offset.type.is(DType::U32))
    offset = cast(offset, {offset.type.is(DType::U32) ? DType::I64 : DType::I32});
  std::array operands = {toTensor(isLeft ? left : right),
                         op == Subtract ? unary(Negate, offset) : offset};
  broadcast(operands);
  return {b.make<ir::AddPtrOp>(operands[0].ir, operands[1].ir), operands[0].type};
}

Tensor Semantics::compare(Operator op, const Value &left, const Value &right) {
  using I = arith::CmpIPredicate;
  using F = arith::CmpFPredicate;
  static constexpr std::array signedPredicates = {I::eq, I::ne, I::slt, I::sle, I::sgt, I::sge};
  static constexpr std::array unsignedPredicates = {I::eq, I::ne, I::ult, I::ule, I::ugt, I::uge};
  static constexpr std::array floatPredicates = {F::OEQ, F::UNE, F::OLT, F::OLE, F::OGT, F::OGE};
  const size_t which = llvm::to_underlying(op) - llvm::to_underlying(Equal);

  // Literals are not weak in a comparison: `half > 0.1` compares in fp32.
  auto asNumber = [&](const Value &value) {
    return typeOf(value).isPointer ? convert(value, {DType::U64}) : toTensor(value);
  };
  const Tensor x = asNumber(left), y = asNumber(right);
  const DType type = commonType(x, y);
  Tensor result = compute({x, y}, type, [&](mlir::ValueRange v) {
    if (isFloat(type))
      return b.make<arith::CmpFOp>(floatPredicates[which], v[0], v[1]);
    return b.compare((isSigned(type) ? signedPredicates : unsignedPredicates)[which], v[0], v[1]);
  });
  return {result.ir, {DType::Bool}};
}

Tensor Semantics::where(const Value &condition, const Value &ifTrue, const Value &ifFalse) {
  const Tensor mask = toBool(condition);
  auto choose = [&](const Tensor &x, const Tensor &y) {
    std::array operands = {mask, x, y};
    broadcast(operands);
    return b.make<ir::WhereOp>(operands[0].ir, operands[1].ir, operands[2].ir);
  };
  if (Type type = typeOf(ifTrue); type.isPointer && type == typeOf(ifFalse))
    return {choose(toTensor(ifTrue), toTensor(ifFalse)), type};
  const DType type = commonType(ifTrue, ifFalse);
  return compute({ifTrue, ifFalse}, type, [&](mlir::ValueRange x) {
    const mlir::Type computed = mlir::getElementTypeOrSelf(x[0]);
    const Type element{computed.isF64() ? DType::F64 : computed.isF32() ? DType::F32 : type};
    return choose({x[0], element}, {x[1], element});
  });
}

} // namespace tile::dsl
