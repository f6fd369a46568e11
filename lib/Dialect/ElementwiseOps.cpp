#include "tile/Dialect/MathTable.h"
#include "tile/Dialect/Tile.h"

#include "mlir/Dialect/CommonFolders.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/Support/Regex.h"

namespace tile::ir {

OpFoldResult WhereOp::fold(FoldAdaptor) {
  if (std::optional<int64_t> condition = getConstantInteger(getCondition()))
    return *condition ? getTrueValue() : getFalseValue();
  return getTrueValue() == getFalseValue() ? getTrueValue() : nullptr;
}

static OpFoldResult foldRounding(Value operand, Attribute constant, llvm::RoundingMode mode) {
  if (isa_and_present<FloorOp, CeilOp>(operand.getDefiningOp()))
    return operand;
  return constFoldUnaryOp<FloatAttr>(constant, [&](APFloat value) {
    value.roundToIntegral(mode);
    return value;
  });
}

OpFoldResult FloorOp::fold(FoldAdaptor adaptor) {
  return foldRounding(getOperand(), adaptor.getOperand(), APFloat::rmTowardNegative);
}
OpFoldResult CeilOp::fold(FoldAdaptor adaptor) {
  return foldRounding(getOperand(), adaptor.getOperand(), APFloat::rmTowardPositive);
}

LogicalResult MathOp::verify() {
  const MathFunction *function = findMathFunction(getFunction(), getInputs().getTypes());
  if (!function)
    return emitOpError() << "has no function '" << getFunction() << "' for these operand types";
  if (Type expected = ir::getResultType(*function, getContext());
      getElementTypeOrSelf(getType()) != expected)
    return emitOpError() << "'" << getFunction() << "' gives " << expected;
  return success();
}

static bool promises(HintOp op) {
  return op.getMultipleOf() || op.getContiguous() || op.getWraps();
}

OpFoldResult HintOp::fold(FoldAdaptor adaptor) {
  return adaptor.getOperand() || !promises(*this) ? getOperand() : nullptr;
}

LogicalResult HintOp::verify() {
  if (isa<FloatType>(getElementTypeOrSelf(getType())) && promises(*this))
    return emitOpError("applies to integers and pointers");
  size_t rank = std::max<size_t>(getShape(getType()).size(), 1);
  for (std::optional<ArrayRef<int64_t>> list : {getMultipleOf(), getContiguous()})
    if (list && (list->size() != rank ||
                 !llvm::all_of(*list, [](int64_t n) { return n > 0 && llvm::isPowerOf2_64(n); })))
      return emitOpError("needs one power of two for each dimension");
  return success();
}

void InlineAsmOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getPure())
    return;
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

SmallVector<Type> InlineAsmOp::getRegisterTypes(Type type) {
  unsigned bits = getElementBits(type);
  unsigned perRegister = bits == 1 ? 1 : std::clamp(32 / bits, 1U, getPack());
  unsigned registerBits = bits == 1 ? 1 : std::max(16U, perRegister * bits);
  return SmallVector<Type>(getPack() / perRegister, IntegerType::get(getContext(), registerBits));
}

/// LLVM aborts on constraints that do not fit the operands, so they are checked here.
LogicalResult InlineAsmOp::verify() {
  if (getOutputs().empty())
    return emitOpError("needs a result");
  if (getPackAttr().getInt() < 0)
    return emitOpError("packs at most 32 elements");
  SmallVector<Type> types(getResultTypes());
  llvm::append_range(types, getOperandTypes());
  size_t registers = 0, outputs = 0;
  for (auto [i, type] : llvm::enumerate(types)) {
    if (getShape(type) != getShape(types.front()))
      return emitOpError("needs operands and results of one shape");
    registers += getRegisterTypes(type).size();
    outputs = i < getNumResults() ? registers : outputs;
  }

  SmallVector<StringRef> constraints;
  getConstraints().split(constraints, ',');
  llvm::erase_if(constraints,
                 [](StringRef constraint) { return constraint.trim() == "~{memory}"; });
  if (constraints.size() != registers)
    return emitOpError() << "has " << constraints.size() << " constraints for " << registers
                         << " registers";
  for (auto [i, constraint] : llvm::enumerate(constraints))
    if (!llvm::Regex(i < outputs ? "^=&?[bchrlfd]$" : "^[bchrlfd]$").match(constraint.trim()))
      return emitOpError() << "cannot use the constraint '" << constraint << "' for "
                           << (i < outputs ? "a result" : "an operand");

  for (StringRef rest = getText(); rest.contains('$');) {
    rest = rest.split('$').second;
    size_t number = 0;
    if (rest.consume_front("$"))
      continue;
    bool isBraced = rest.consume_front("{");
    if (isBraced && rest.consume_front(":uid}"))
      continue;
    if (rest.consumeInteger(10, number) || number >= registers ||
        (isBraced && !rest.starts_with("}")))
      return emitOpError() << "has a '$' that names none of its " << registers << " registers";
  }
  return success();
}

} // namespace tile::ir
