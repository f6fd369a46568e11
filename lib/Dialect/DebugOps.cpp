#include "tile/Dialect/Tile.h"

#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/Regex.h"

namespace tile::ir {

LogicalResult AssertOp::canonicalize(AssertOp op, PatternRewriter &rewriter) {
  if (getConstantInteger(op.getCondition()).value_or(0) == 0)
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult ThreadFailOp::verify() {
  return getDetails().empty() || getDetails().size() == 3
             ? success()
             : emitOpError("takes three details or none");
}

/// The format goes to `printf`, so it must ask for exactly the operands.
LogicalResult PrintOp::verify() {
  SmallVector<Type> wanted;
  llvm::Regex conversion("^[0-9.]{0,4}(ll[dux]|[dux]|g)");
  for (StringRef rest = getFormat(); rest.contains('%');) {
    rest = rest.split('%').second;
    if (rest.consume_front("%"))
      continue;
    SmallVector<StringRef, 2> parts;
    if (!conversion.match(rest, &parts))
      return emitOpError("has a conversion that it does not support");
    wanted.push_back(parts[1] == "g"
                         ? Type(Float64Type::get(getContext()))
                         : IntegerType::get(getContext(), parts[1].size() == 1 ? 32 : 64));
  }
  if (!llvm::equal(wanted, getOperandTypes(),
                   [](Type element, Type type) { return element == getElementTypeOrSelf(type); }))
    return emitOpError("has a format that does not match its operands");
  return success();
}

} // namespace tile::ir
