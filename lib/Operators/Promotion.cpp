#include "Promotion.h"

namespace tile {
namespace {

enum Kind : uint8_t { Bool, Integer, Float, Complex };

Kind kindOf(ElementType type) {
  return type.isComplex             ? Complex
         : isFloat(type.part)       ? Float
         : type.part == DType::Bool ? Bool
                                    : Integer;
}

ElementType toComplex(DType part) { return {part == DType::BF16 ? DType::F32 : part, true}; }
bool isFloat8(DType dtype) { return isFloat(dtype) && bitsOf(dtype) == 8; }
bool isWideUnsigned(DType dtype) { return isUnsigned(dtype) && bitsOf(dtype) > 8; }

ElementType promote(ElementType first, ElementType second) {
  if (first == second)
    return first;
  // `b` is the later in `DType`, which runs from bool over the integers to the floats, by width.
  const DType a = std::min(first.part, second.part), b = std::max(first.part, second.part);
  if (isFloat8(a) || isFloat8(b) || isWideUnsigned(b))
    throw Error(toString(first) + " and " + toString(second) + " have no common type");
  DType part = b;
  if (b == DType::U8 && a != DType::Bool)
    part = std::max(a, DType::I16);
  else if (a == DType::F16 && b == DType::BF16)
    part = DType::F32;
  return {part, first.isComplex || second.isComplex};
}

std::optional<ElementType> combine(std::optional<ElementType> strong,
                                   std::optional<ElementType> weak) {
  if (!strong || !weak || kindOf(*weak) <= kindOf(*strong))
    return strong ? strong : weak;
  if (kindOf(*strong) == Float)
    return isFloat8(strong->part) ? promote(*strong, *weak) : toComplex(strong->part);
  return promote(*strong, *weak);
}

} // namespace

std::optional<ElementType> typeOfNumber(const Operand &operand) {
  if (operand.complex())
    return complex64;
  const Constant *constant = operand.constant();
  if (!constant)
    return std::nullopt;
  if (std::holds_alternative<bool>(*constant))
    return DType::Bool;
  if (std::holds_alternative<int64_t>(*constant))
    return DType::I64;
  if (std::holds_alternative<uint64_t>(*constant))
    return DType::U64;
  if (std::holds_alternative<double>(*constant))
    return DType::F32;
  return std::nullopt;
}

void CommonType::add(const Operand &operand) {
  const Tensor *tensor = operand.tensor();
  const ElementType type = tensor ? tensor->dtype() : *typeOfNumber(operand);
  std::optional<ElementType> &group = !tensor ? numbers : tensor->rank() == 0 ? scalars : tensors;
  group = group ? promote(*group, type) : type;
}

ElementType CommonType::get() const { return *combine(tensors, combine(scalars, numbers)); }

Promoted applyPromotion(Promotion method, ElementType common) {
  if (method == Promotion::IntToFloat && kindOf(common) < Float)
    return {DType::F32, DType::F32};
  if (method == Promotion::BoolToLong && kindOf(common) == Bool)
    return {DType::I64, DType::I64};
  if (method == Promotion::AlwaysBool)
    return {common, DType::Bool};
  return {common, method == Promotion::ComplexToFloat ? common.part : common};
}

bool canCast(ElementType from, ElementType to) { return kindOf(from) <= kindOf(to); }

} // namespace tile
