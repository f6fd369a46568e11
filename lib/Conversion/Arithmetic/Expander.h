// Builds arithmetic on scalars or vectors in the forms that one target has.
#pragma once

#include "Common/Registers.h"

namespace tile::ir {

class Expander : public Builder {
public:
  /// `arch` is 0 for the host.
  Expander(Operation *op, unsigned arch, unsigned cpuLevel = 1)
      : Builder(op), arch(arch), cpuLevel(cpuLevel) {}

  /// Whether the target lacks this float type, whose values then end up as integers.
  bool isEmulated(Type type) const;
  /// `convertFloat` in terms of what the target has. It rounds once, and saturates to fp8.
  Value convert(Value value, Type element);
  /// Null if the math table has no such function.
  Value callMath(StringRef name, ValueRange operands);
  /// One PTX instruction on fp32 scalars.
  Value approximate(StringRef instruction, ValueRange operands);

  /// The same vector of bytes, computed in 32 bits; null unless they are all sums and products.
  Value packByteArithmetic(vector::FromElementsOp op);

  const unsigned arch, cpuLevel;

private:
  Value roundToOdd(Value wide);
  Value widenFp8(Value value);
  Value narrowToFp8(Value value, FloatType element);
  Value narrowToBfloat(Value value);
  Value callPortable(StringRef form, Type result, ValueRange operands);
};

} // namespace tile::ir
