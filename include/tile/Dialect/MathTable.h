// Every math function, with its form on the GPU and on the host.
#pragma once

#include "tile/Support/Mlir.h"

#include "mlir/IR/TypeRange.h"

#include <string>

namespace tile::ir {

struct MathFunction {
  std::string name;
  /// One letter for each operand and a last one for the result: `f` and `d` for 32- and 64-bit
  /// floats, `i` and `l` for 32- and 64-bit integers.
  std::string signature;

  /// An LLVM intrinsic (`llvm.trunc`) or instruction (`fdiv`) that is exact on every target. The
  /// fields below are for the functions that have none.
  StringRef portable;
  std::string libdeviceSymbol;
  /// The scalar function on the host.
  const void *hostFunction = nullptr;
  /// Its name in libmvec without the vector prefix, if it is there.
  std::string vectorName;

  Type getResultType(MLIRContext *context) const;
  /// The name under which generated host code calls `hostFunction`.
  std::string getHostSymbol() const { return "tile_" + name + "_" + signature; }
};

ArrayRef<MathFunction> getMathTable();
/// Looks at the element types of the operands.
const MathFunction *findMathFunction(StringRef name, TypeRange operands);

} // namespace tile::ir
