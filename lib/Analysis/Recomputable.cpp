#include "tile/Analysis/Recomputable.h"

namespace tile::ir {

Recomputable::Recomputable(Operation *kernel) {
  // A longer chain is a hash or a random stream, and no index. This also bounds the recursion of
  // those who recompute.
  constexpr unsigned maxDepth = 32;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->getNumResults() != 1 || !isTile(op->getResult(0)))
      return;
    const Value result = op->getResult(0);
    const bool isIndexArithmetic = op->hasTrait<OpTrait::Elementwise>() &&
                                   !isa<FloatType>(getElementTypeOrSelf(result)) &&
                                   !isa<arith::BitcastOp>(op);
    if (!isIndexArithmetic &&
        !isa<arith::ConstantOp, SplatOp, ArangeOp, IotaOp, ShapeOpInterface>(op))
      return;
    unsigned depth = 0;
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile))
      depth = std::max(depth, depths.lookup_or(operand, maxDepth) + 1);
    if (depth <= maxDepth)
      depths[result] = depth;
  });
}

} // namespace tile::ir
