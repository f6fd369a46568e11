#include "tile/Dialect/MathTable.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"

namespace tile::ir {

static Type typeOf(MLIRContext *context, char letter) {
  if (letter == 'f' || letter == 'd')
    return letter == 'f' ? Type(Float32Type::get(context)) : Float64Type::get(context);
  return IntegerType::get(context, letter == 'i' ? 32 : 64);
}

Type getResultType(const MathFunction &function, MLIRContext *context) {
  return typeOf(context, function.signature.back());
}

const MathFunction *findMathFunction(StringRef name, TypeRange operands) {
  auto matches = [](char letter, Type type) {
    return typeOf(type.getContext(), letter) == getElementTypeOrSelf(type);
  };
  for (const MathFunction &function : getMathTable())
    if (function.name == name &&
        llvm::equal(StringRef(function.signature).drop_back(), operands, matches))
      return &function;
  return nullptr;
}

} // namespace tile::ir
