// Types, casts and shapes. The operators are in Operators.cpp.
#include "Evaluator/Semantics.h"

#include "Evaluator/Constants.h"
#include "tile/Dialect/KernelAttributes.h"

#include <cfloat>

namespace tile::dsl {

namespace arith = mlir::arith;
using enum DType;

static int kindOf(DType dtype) { return dtype == Bool ? 0 : isFloat(dtype) ? 2 : 1; }

DType promote(DType a, DType b, bool isWeakA, bool isWeakB, bool divides) {
  auto either = [&](DType dtype) { return a == dtype || b == dtype; };
  auto widenHalf = [&](DType dtype) {
    return divides && isFloat(dtype) && bitsOf(dtype) < 32 ? F32 : dtype;
  };
  if (isWeakA != isWeakB && kindOf(isWeakA ? a : b) <= kindOf(isWeakA ? b : a))
    return widenHalf(isWeakA ? b : a);
  if (either(F64) || either(F32))
    return either(F64) ? F64 : F32;
  if (either(F16) || a == b)
    return widenHalf(either(F16) ? F16 : a);
  if (either(BF16))
    return F32;
  if (isFloat(a) && isFloat(b))
    return widenHalf(F16);
  if (isFloat(a) || isFloat(b))
    complain("fp8 and integers do not mix; convert one of them with .to()");
  if (isSigned(a) == isSigned(b))
    return bitsOf(a) > bitsOf(b) ? a : b;
  if (divides)
    complain("cannot divide " + toText(a) + " and " + toText(b) +
             ", whose signedness differs; convert one of them with .to()");
  auto [signedType, unsignedType] = isSigned(a) ? std::pair(a, b) : std::pair(b, a);
  return bitsOf(unsignedType) >= bitsOf(signedType) ? unsignedType : signedType;
}

void checkShape(ArrayRef<int64_t> shape) {
  constexpr size_t maxRank = 32;
  if (shape.size() > maxRank)
    complain("a tile has at most " + Twine(maxRank) + " dimensions");
  unsigned bits = 0;
  for (int64_t size : shape) {
    if (size <= 0)
      complain("a tile's length must be positive, but is " + Twine(size));
    if (!llvm::isPowerOf2_64(size))
      complain("a tile's length must be a power of two, but is " + Twine(size) + "; use " +
               Twine(llvm::PowerOf2Ceil(size)) + " and mask the rest");
    bits += llvm::Log2_64(size);
  }
  if (bits > ir::maxIndexBits)
    complain("a tile of shape " + toText(shape) + " has more than the limit of " +
             Twine(1 << ir::maxIndexBits) + " elements");
}

mlir::Type Semantics::toIr(const Type &element, ArrayRef<int64_t> shape) const {
  return ir::getTileType(
      shape, ir::toIrType(b.getContext(), ParameterType{element.dtype, element.isPointer}));
}

Type Semantics::typeOf(const Value &value) {
  if (const auto *tensor = value.get<Tensor>())
    return tensor->type;
  if (value.is<bool>())
    return {Bool};
  if (const auto *real = value.get<double>())
    return {!std::isfinite(*real) || *real == 0 ||
                    (std::abs(*real) >= FLT_MIN && std::abs(*real) <= FLT_MAX)
                ? F32
                : F64};
  requireKnown(value);
  const auto *integer = value.get<Integer>();
  if (!integer)
    complain("expected a number or a tile, but this is " + describe(value));
  if (*integer == static_cast<int32_t>(*integer) || *integer == static_cast<uint32_t>(*integer))
    return {*integer == static_cast<int32_t>(*integer) ? I32 : U32};
  if (*integer == static_cast<int64_t>(*integer) || *integer == static_cast<uint64_t>(*integer))
    return {*integer == static_cast<int64_t>(*integer) ? I64 : U64};
  complain(describe(value) + " does not fit in 64 bits");
}

Tensor Semantics::toTensor(const Value &value) { return convert(value, typeOf(value)); }

Tensor Semantics::convert(const Value &value, const Type &to) {
  if (const auto *tensor = value.get<Tensor>())
    return cast(*tensor, to);
  Type natural = typeOf(value);
  std::optional<Integer> integer = toInteger(value);
  const double real = toDouble(value).value_or(0);
  if (to.is(Bool))
    return {b.boolean(real != 0), to};
  if (to.isInteger() && integer)
    return {b.integer(toIr(to), static_cast<int64_t>(*integer)), to};
  // As in Triton, a literal of a narrower float type is rounded to fp32 first.
  if (to.is(F32) || to.is(F64))
    return {b.floating(toIr(to), real), to};
  return cast(convert(value, to.isFloat() ? Type{F32} : to.isPointer ? natural : Type{F64}), to);
}

Tensor Semantics::castPointer(const Tensor &value, const Type &to) {
  if (value.type.isFloat() || to.isFloat())
    complain("cannot convert " + toText(value.type) + " to " + toText(to));
  if (!to.isPointer)
    return cast({b.make<ir::PtrCastOp>(toIr({I64}, value.shape()), value.ir), {U64}}, to);
  return {b.make<ir::PtrCastOp>(toIr(to, value.shape()),
                                value.type.isPointer ? value.ir : cast(value, {I64}).ir),
          to};
}

Tensor Semantics::cast(const Tensor &value, const Type &to) {
  if (value.type == to)
    return value;
  if (value.type.isPointer || to.isPointer)
    return castPointer(value, to);
  if (value.exact && to.is(F64))
    return {value.exact, to};
  if (value.unrounded && to.is(F32))
    return {value.unrounded, to};

  const DType from = value.type.dtype;
  const mlir::Type result = toIr(to, value.shape());
  if (isNarrowFloat(from) && !to.is(F32))
    return cast(cast(value, {F32}), to);
  if (to.is(Bool)) {
    mlir::Value zero = b.zero(value.ir.getType());
    return {isFloat(from) ? b.make<arith::CmpFOp>(arith::CmpFPredicate::UNE, value.ir, zero)
                          : b.compare(arith::CmpIPredicate::ne, value.ir, zero),
            to};
  }
  if (isFloat(from) && to.isFloat())
    return {b.convertFloat(value.ir, toIr(to)), to};
  if (isFloat(from))
    return {isSigned(to.dtype) ? b.make<arith::FPToSIOp>(result, value.ir)
                               : b.make<arith::FPToUIOp>(result, value.ir),
            to};
  if (!to.isFloat())
    return {b.resize(value.ir, bitsOf(to.dtype), isSigned(from)), to};
  if (bitsOf(to.dtype) == 8)
    return cast(cast(value, {F32}), to);
  return {isSigned(from) ? b.make<arith::SIToFPOp>(result, value.ir)
                         : b.make<arith::UIToFPOp>(result, value.ir),
          to};
}

Tensor Semantics::bitcast(const Tensor &value, const Type &to) {
  if (value.type.isPointer || to.isPointer)
    return cast(value, to);
  if (bitsOf(value.type.dtype) != bitsOf(to.dtype))
    complain("cannot bitcast " + toText(value.type) + " to " + toText(to) +
             ", which has another width");
  return {b.bitcast(value.ir, toIr(to)), to};
}

Tensor Semantics::reshape(const Tensor &value, ArrayRef<int64_t> shape) {
  checkShape(shape);
  if (llvm::product_of(shape) != llvm::product_of(value.shape()))
    complain("cannot reshape " + toText(value.shape()) + " to " + toText(shape));
  if (value.shape().empty())
    return broadcastTo(value, shape);
  if (!shape.empty())
    return {b.make<ir::ReshapeOp>(toIr(value.type, shape), value.ir), value.type};

  // The scalar in a tile of one element is a reduction that has nothing to combine.
  auto reduce = ir::ReduceOp::create(b, reshape(value, {1}).ir, 0);
  mlir::OpBuilder::InsertionGuard guard(b);
  mlir::Type element = toIr(value.type);
  ir::YieldOp::create(
      b, b.createBlock(&reduce.getCombiner(), {}, {element, element}, {b.getLoc(), b.getLoc()})
             ->getArgument(0));
  return {reduce.getResult(0), value.type};
}

Tensor Semantics::broadcastTo(const Tensor &value, ArrayRef<int64_t> shape) {
  if (value.shape() == shape)
    return value;
  checkShape(shape);
  if (value.shape().empty())
    return {b.splatLike(toIr(value.type, shape), value.ir), value.type};
  Shape padded(shape.size() - std::min(shape.size(), value.shape().size()), 1);
  llvm::append_range(padded, value.shape());
  if (!std::ranges::equal(padded, shape,
                          [](int64_t from, int64_t to) { return from == 1 || from == to; }))
    complain("cannot broadcast shape " + toText(value.shape()) + " to " + toText(shape));
  return {b.make<ir::BroadcastOp>(toIr(value.type, shape), reshape(value, padded).ir), value.type};
}

void Semantics::broadcast(llvm::MutableArrayRef<Tensor> values) {
  Shape common;
  for (const Tensor &value : values) {
    const Shape before = common;
    common.insert(common.begin(),
                  value.shape().size() - std::min(common.size(), value.shape().size()), 1);
    for (auto [size, own] : llvm::zip(llvm::reverse(common), llvm::reverse(value.shape()))) {
      if (size != 1 && own != 1 && size != own)
        complain("shapes " + toText(before) + " and " + toText(value.shape()) +
                 " do not broadcast");
      size = std::max(size, own);
    }
  }
  for (Tensor &value : values)
    value = broadcastTo(value, common);
}

Tensor Semantics::subscript(const Tensor &value, const Value &index) {
  const std::vector<Value> indices = index.is<Tuple>() ? iterate(index) : std::vector{index};
  const Value whole = Range{Range::Slice, std::vector<Value>(3)};
  Shape shape;
  ArrayRef<int64_t> rest = value.shape();
  for (auto [i, item] : llvm::enumerate(indices)) {
    if (item.is<None>()) {
      shape.push_back(1);
      continue;
    }
    if (item != whole && !item.is<Ellipsis>())
      complain("a tile can be indexed only with ':' and None, not with " + describe(item));
    size_t later = llvm::count(llvm::drop_begin(indices, i + 1), whole);
    size_t taken =
        std::min(rest.size(), item == whole ? 1 : rest.size() - std::min(later, rest.size()));
    llvm::append_range(shape, rest.take_front(taken));
    rest = rest.drop_front(taken);
  }
  llvm::append_range(shape, rest);
  return reshape(value, shape);
}

Tensor Semantics::compute(ArrayRef<Value> operands, DType type,
                          llvm::function_ref<mlir::Value(mlir::ValueRange)> emit) {
  auto emitAs = [&](DType dtype) {
    auto tensors = llvm::map_to_vector(
        operands, [&](const Value &operand) { return convert(operand, {dtype}); });
    broadcast(tensors);
    return emit(llvm::map_to_vector(tensors, [](const Tensor &tensor) { return tensor.ir; }));
  };
  auto anyHas = [&](mlir::Value Tensor::*form) {
    return llvm::any_of(operands, [&](const Value &operand) {
      return operand.is<Tensor>() && operand.get<Tensor>()->*form;
    });
  };
  if (isNarrowFloat(type) && anyHas(&Tensor::unrounded)) {
    const mlir::Value wide = emitAs(F32);
    if (!mlir::getElementTypeOrSelf(wide).isF32())
      return {wide, {type}};
    return {.ir = b.convertFloat(wide, toIr({type})), .type = {type}, .unrounded = wide};
  }
  Tensor result{emitAs(type), {type}};
  if (result.ir.getType().isF32() && anyHas(&Tensor::exact))
    result.exact = emitAs(F64);
  return result;
}

} // namespace tile::dsl
