#include "Reloading.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace tile::ir {
namespace {

unsigned getCost(Operation *op) {
  constexpr unsigned fastFunction = 3, function = 20;
  if (isa<math::ExpOp, math::Exp2Op, arith::DivFOp>(op))
    return fastFunction;
  return isa<MathOp, arith::RemFOp>(op) ||
                 (isa<math::MathDialect>(op->getDialect()) && !isa<math::FmaOp, math::AbsFOp>(op))
             ? function
             : 1;
}

/// Whether no write between a load and the last op that may repeat it can change what it reads.
bool staysUnchanged(LoadOp load, const DenseMap<Value, unsigned> &costs,
                    const DependenceAnalysis &dependences) {
  Operation *last = load;
  bool keepsOrder = true;
  SetVector<Operation *> users(load->user_begin(), load->user_end());
  for (size_t next = 0; next < users.size(); ++next) {
    Operation *user = users[next];
    if (isa<ShapeOpInterface>(user) ||
        (user->getNumResults() == 1 && costs.contains(user->getResult(0))))
      users.insert_range(user->getUsers());
    keepsOrder &= !isa<PermuteOp, BroadcastOp>(user);
    if (Operation *ancestor = load->getBlock()->findAncestorOpInBlock(*user);
        last->isBeforeInBlock(ancestor))
      last = ancestor;
  }
  return llvm::none_of(
      llvm::make_range(load->getIterator(), std::next(last->getIterator())), [&](Operation &op) {
        return op
            .walk([&](AccessOpInterface access) {
              const Dependence dependence = dependences.classify(load, access);
              // Another program may write once it has been signalled.
              const bool isHarmless =
                  dependence == Dependence::None ||
                  (dependence == Dependence::SameElement && access == last && keepsOrder);
              return WalkResult(success(isHarmless && !access.signals()));
            })
            .wasInterrupted();
      });
}

} // namespace

DenseSet<Value> findReloadable(func::FuncOp kernel, unsigned chunkBits, unsigned maxCost,
                               const IndexAnalysis &indices, const DependenceAnalysis &dependences,
                               const Recomputable &recomputable) {
  auto findCosts = [&](function_ref<bool(LoadOp)> isAllowed) {
    DenseMap<Value, unsigned> costs;
    kernel.walk([&](Operation *op) {
      if (op->getNumResults() != 1 || getIndexBits(op->getResult(0)) <= chunkBits ||
          recomputable.contains(op))
        return;
      auto load = dyn_cast<LoadOp>(op);
      unsigned cost = load ? 0 : getCost(op);
      for (Value operand : op->getOperands())
        if (isTile(operand) && !recomputable.contains(operand))
          cost += load ? maxCost + 1 : costs.lookup_or(operand, maxCost + 1);
      if (cost <= maxCost && (load ? isAllowed(load) : op->hasTrait<OpTrait::Elementwise>()))
        costs[op->getResult(0)] = cost;
    });
    return costs;
  };
  // The first round overstates how late a load may be repeated, which is safe.
  const DenseMap<Value, unsigned> hoped = findCosts(
      [&](LoadOp load) { return !load.signals() && !indices.getContiguousBits(load).empty(); });
  const DenseMap<Value, unsigned> costs = findCosts([&](LoadOp load) {
    return hoped.contains(load) && staysUnchanged(load, hoped, dependences);
  });
  return {llvm::from_range, costs.keys()};
}

} // namespace tile::ir
