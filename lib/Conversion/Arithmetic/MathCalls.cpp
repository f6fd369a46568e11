// The rows of the math table, as calls.
#include "Arithmetic/Expander.h"
#include "tile/Dialect/MathTable.h"

namespace tile::ir {
namespace {

/// The widest functions of glibc's libmvec that a level of CPU runs, in the x86-64 vector ABI's
/// terms.
struct VectorAbi {
  char letter;
  unsigned bits;
};

VectorAbi getVectorAbi(unsigned cpuLevel) {
  return cpuLevel == 4   ? VectorAbi{'e', 512}
         : cpuLevel == 3 ? VectorAbi{'d', 256}
                         : VectorAbi{'b', 128};
}

Value callOnVectors(Expander &b, const MathFunction &function, Type element, ValueRange operands) {
  const int64_t length = cast<VectorType>(operands.front().getType()).getNumElements();
  const VectorAbi abi = getVectorAbi(b.cpuLevel);
  if (function.vectorName.empty()) {
    const auto columns =
        llvm::map_to_vector(operands, [&](Value operand) { return splitVector(b, operand); });
    return joinScalars(
        b, llvm::map_to_vector(llvm::seq(length), [&](int64_t i) {
          return callExternal(
              b, function.getHostSymbol(), element,
              llvm::map_to_vector(columns, [&](ArrayRef<Value> column) { return column[i]; }));
        }));
  }

  // A short vector is repeated to fill a register.
  const int64_t lanes = abi.bits / getElementBits(element);
  const std::string name = "_ZGV" + std::string(1, abi.letter) + "N" + std::to_string(lanes) +
                           std::string(operands.size(), 'v') + "_" + function.vectorName;
  SmallVector<Value> parts;
  for (int64_t first = 0; first < length; first += lanes)
    parts.push_back(callExternal(
        b, name, VectorType::get(lanes, element), llvm::map_to_vector(operands, [&](Value operand) {
          return length < lanes ? joinVectors(b, SmallVector<Value>(lanes / length, operand))
                                : sliceVector(b, operand, first, lanes);
        })));
  return sliceVector(b, joinVectors(b, parts), 0, length);
}

} // namespace

Value Expander::callPortable(StringRef form, Type result, ValueRange operands) {
  if (form.starts_with("llvm."))
    return LLVM::CallIntrinsicOp::create(*this, result, getStringAttr(form), operands).getResult(0);
  return create(getLoc(), getStringAttr("llvm." + form), operands, result)->getResult(0);
}

Value Expander::callMath(StringRef name, ValueRange operands) {
  const MathFunction *function = findMathFunction(name, operands.getTypes());
  if (!function)
    return nullptr;
  const Type element = ir::getResultType(*function, getContext());
  if (!function->portable.empty())
    return callPortable(function->portable, operands.front().getType(), operands);
  if (isa<VectorType>(operands.front().getType()))
    return callOnVectors(*this, *function, element, operands);
  return callExternal(*this, arch ? function->libdeviceSymbol : function->getHostSymbol(), element,
                      operands);
}

Value Expander::approximate(StringRef instruction, ValueRange operands) {
  const bool isBinary = operands.size() == 2;
  return emitPtx(*this, instruction + (isBinary ? " $0, $1, $2;" : " $0, $1;"),
                 isBinary ? "=f,f,f" : "=f,f", getF32Type(), operands, true)
      .front();
}

} // namespace tile::ir
