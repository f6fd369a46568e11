#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_MERGEREDUCTIONSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

bool areAlike(ReduceOp a, ReduceOp b) {
  const Type first = a.getInputs().front().getType(), second = b.getInputs().front().getType();
  return a.getAxis() == b.getAxis() && getShape(first) == getShape(second) &&
         getLayout(first) == getLayout(second);
}

/// Moves what `second` needs in front of `first`, unless that is `first` itself, touches memory or
/// is a long way.
LogicalResult hoistInputs(ReduceOp second, ReduceOp first) {
  constexpr unsigned maxDistance = 32;
  DenseSet<Operation *> needed;
  SmallVector<Operation *> moved;
  Operation *op = second;
  for (unsigned distance = 0; op != first; op = op->getPrevNode()) {
    if (++distance > maxDistance)
      return failure();
    if (op != second && !needed.contains(op))
      continue;
    if (op != second && (op->getNumRegions() > 0 || !isMemoryEffectFree(op)))
      return failure();
    moved.push_back(op);
    // A combiner may use values from outside.
    op->walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        needed.insert(operand.getDefiningOp());
    });
  }
  if (needed.contains(first))
    return failure();
  for (Operation *input : llvm::reverse(llvm::drop_begin(moved)))
    input->moveBefore(first);
  return success();
}

ReduceOp merge(ReduceOp first, ReduceOp second) {
  Builder b(first);
  const auto inputs = llvm::to_vector(llvm::concat<Value>(first.getInputs(), second.getInputs()));
  auto both = ReduceOp::create(b, inputs, first.getAxis());
  Block *body = b.createBlock(&both.getCombiner());
  for (Value input : llvm::concat<const Value>(inputs, inputs))
    body->addArgument(getElementTypeOrSelf(input), both.getLoc());

  SmallVector<Value> combined;
  for (ReduceOp part : {first, second}) {
    const size_t start = combined.size(), count = part.getNumResults();
    const ValueRange arguments = body->getArguments();
    combined.append(b.combine(part.getCombiner(), arguments.slice(start, count),
                              arguments.slice(inputs.size() + start, count)));
    for (auto [old, fresh] : llvm::zip(part.getResults(), both.getResults().drop_front(start))) {
      fresh.setType(old.getType());
      old.replaceAllUsesWith(fresh);
    }
    part.erase();
  }
  YieldOp::create(b, combined);
  return both;
}

struct MergeReductionsPass : impl::MergeReductionsPassBase<MergeReductionsPass> {
  void runOnOperation() override {
    // All inputs of a reduction are in registers at once.
    constexpr size_t maxInputs = 4;
    getOperation().walk([&](Block *block) {
      ReduceOp last;
      for (ReduceOp next : llvm::to_vector(block->getOps<ReduceOp>()))
        last = last && last.getNumResults() + next.getNumResults() <= maxInputs &&
                       areAlike(last, next) && succeeded(hoistInputs(next, last))
                   ? merge(last, next)
                   : next;
    });
  }
};

} // namespace
} // namespace tile::ir
