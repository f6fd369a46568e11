// The math table in the IR's types.
#pragma once

#include "tile/Runtime/MathTable.h"
#include "tile/Support/Mlir.h"

#include "mlir/IR/TypeRange.h"

namespace tile::ir {

/// Looks at the element types of the operands.
const MathFunction *findMathFunction(StringRef name, TypeRange operands);
Type getResultType(const MathFunction &function, MLIRContext *context);

} // namespace tile::ir
