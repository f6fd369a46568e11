#include "Common/Branches.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace tile::ir {

/// Each pattern splits its block, which moves all that follows. From the last op to the first,
/// nothing moves twice; upstream's pass goes the other way and takes quadratic time.
void lowerToBranches(Operation *root) {
  RewritePatternSet list(root->getContext());
  populateSCFToControlFlowConversionPatterns(list);
  const FrozenRewritePatternSet patterns(std::move(list));
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();

  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
      ops.push_back(op);
  });
  PatternRewriter rewriter(root->getContext());
  // What is left fails the conversion that follows.
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

} // namespace tile::ir
