// Conversions between float types, through fp32 where a target has no instruction for them.
#include "Arithmetic/Expander.h"

namespace tile::ir {

/// PTX has `cvt` to and from fp8 from here on.
static constexpr unsigned fp8Arch = 89;

bool Expander::isEmulated(Type type) const {
  const Type element = getElementTypeOrSelf(type);
  return isa<FloatType>(element) && (getElementBits(element) == 8 || (element.isBF16() && !arch));
}

Value Expander::convert(Value value, Type element) {
  const Type from = getElementTypeOrSelf(value);
  if (from == element)
    return value;
  if (isEmulated(from))
    return convert(from.isBF16()
                       ? bitcast(shift(resize(toBits(value), 32, false), 16), getF32Type())
                       : widenFp8(value),
                   element);
  // LLVM would otherwise narrow what follows to fp16, which x86 takes one element at a time.
  if (!arch && from.isF16() && element.isF32())
    return callPortable("llvm.arithmetic.fence", withElement(value.getType(), element),
                        convertFloat(value, element));
  if (getElementBits(element) >= 32 || (arch && element.isF16()))
    return convertFloat(value, element);
  const Value single = from.isF64() ? roundToOdd(value) : convertFloat(value, getF32Type());
  if (!isEmulated(element))
    return convertFloat(single, element);
  return element.isBF16() ? narrowToBfloat(single) : narrowToFp8(single, cast<FloatType>(element));
}

/// An fp32 whose last bit says whether anything was lost, so that rounding it again is exact.
Value Expander::roundToOdd(Value wide) {
  const Value nearest = convertFloat(wide, getF32Type()),
              back = convertFloat(nearest, getF64Type());
  const Value isInexact = make<arith::CmpFOp>(arith::CmpFPredicate::ONE, back, wide);
  const Value grew = bitAnd(isInexact, compare(Predicate::ugt, toBits(back), toBits(wide)));
  return bitcast(bitOr(sub(toBits(nearest), resize(grew, 32, false)), resize(isInexact, 32, false)),
                 getF32Type());
}

Value Expander::narrowToBfloat(Value value) {
  const Value bits = toBits(value);
  const Value rounded = shift(add(add(bits, 0x7fff), bitAnd(shift(bits, -16), 1)), -16);
  const Value isNan = make<arith::CmpFOp>(arith::CmpFPredicate::UNO, value, value);
  return bitcast(resize(select(isNan, integer(bits.getType(), 0x7fff), rounded), 16, false),
                 getBF16Type());
}

Value Expander::widenFp8(Value value) {
  const Value bits = resize(toBits(value), 16, false);
  // e5m2 is the high byte of an fp16.
  if (isa<Float8E5M2Type>(getElementTypeOrSelf(value)))
    return bitcast(shift(bits, 8), getF16Type());
  if (arch >= fp8Arch)
    return bitcast(
        resize(
            emitPtx(*this, "cvt.rn.f16x2.e4m3x2 $0, $1;", "=r,h", getI32Type(), bits, true).front(),
            16, false),
        getF16Type());
  // In the place of an fp16's fields, e4m3 is 2^8 too small, denormals included.
  const Value magnitude = bitAnd(bits, 0x7f);
  const Value moved = select(equal(magnitude, 0x7f), integer(bits.getType(), 0x7e00),
                             bitOr(shift(magnitude, 7), shift(bitAnd(bits, 0x80), 8)));
  const Value single = convertFloat(bitcast(moved, getF16Type()), getF32Type());
  return make<arith::MulFOp>(single, floating(single.getType(), 256));
}

Value Expander::narrowToFp8(Value value, FloatType element) {
  if (arch >= fp8Arch) {
    const StringRef format = isa<Float8E5M2Type>(element) ? "e5m2" : "e4m3";
    return bitcast(resize(emitPtx(*this, "cvt.rn.satfinite." + format + "x2.f32 $0, $1, $1;",
                                  "=h,f", getI16Type(), value, true)
                              .front(),
                          8, false),
                   element);
  }
  const llvm::fltSemantics &semantics = element.getFloatSemantics();
  const int mantissa = static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1,
            dropped = 23 - mantissa;
  const int minExponent = APFloat::semanticsMinExponent(semantics);
  auto bitsOfFloat = [](float number) { return int64_t{std::bit_cast<int32_t>(number)}; };

  const Value bits = toBits(value), magnitude = bitAnd(bits, 0x7fffffff);
  const Value clamped = make<arith::MinUIOp>(
      magnitude,
      integer(bits.getType(), bitsOfFloat(APFloat::getLargest(semantics).convertToFloat())));
  const Value rebiased = add(clamped, -(int64_t{126 + minExponent} << 23));
  const Value normal = shift(
      add(add(rebiased, (int64_t{1} << (dropped - 1)) - 1), bitAnd(shift(clamped, -dropped), 1)),
      -dropped);
  // Adding a number whose last place is the smallest denormal lets the hardware round.
  const float anchor = std::ldexp(1.0F, minExponent + dropped);
  const Value denormal = add(toBits(make<arith::AddFOp>(bitcast(clamped, getF32Type()),
                                                        floating(value.getType(), anchor))),
                             -bitsOfFloat(anchor));
  const Value finite =
      select(compare(Predicate::ult, clamped, bitsOfFloat(std::ldexp(1.0F, minExponent))), denormal,
             normal);
  const Value result =
      select(compare(Predicate::ugt, magnitude, 0x7f800000), integer(bits.getType(), 0x7f),
             bitOr(finite, bitAnd(shift(bits, -24), 0x80)));
  return bitcast(resize(result, 8, false), element);
}

} // namespace tile::ir
