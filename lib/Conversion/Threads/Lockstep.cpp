#include "Threads/Lockstep.h"

#include "tile/Dialect/Builder.h"

namespace tile::ir {
namespace {

bool doesNothing(Region &region) {
  return region.empty() || region.front().without_terminator().empty();
}

bool isLastOfProgram(Operation *op) {
  Operation *parent = op->getParentOp();
  return op->getNextNode() == &op->getBlock()->back() &&
         (isa<gpu::ReturnOp>(op->getNextNode()) ||
          (isa<scf::IfOp>(parent) && isLastOfProgram(parent)));
}

} // namespace

DenseSet<Block *> findLockstepBlocks(gpu::GPUFuncOp function) {
  DenseSet<Block *> blocks = {&function.front()};
  DenseSet<Value> uniform(llvm::from_range, function.getArguments());
  auto areUniform = [&](ValueRange values) {
    return llvm::all_of(values, [&](Value value) { return uniform.contains(value); });
  };
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!blocks.contains(op->getBlock()))
      return;
    if (isa_and_present<arith::ArithDialect>(op->getDialect()) && areUniform(op->getOperands()))
      uniform.insert_range(op->getResults());
    if (auto loop = dyn_cast<scf::ForOp>(op);
        loop && areUniform(loop->getOperands().take_front(loop.getNumControlOperands()))) {
      blocks.insert(loop.getBody());
      uniform.insert(loop.getInductionVar());
    }
    if (isa<scf::IfOp>(op) &&
        (areUniform(op->getOperands()) ||
         (llvm::any_of(op->getRegions(), doesNothing) && isLastOfProgram(op))))
      for (Region &region : op->getRegions())
        blocks.insert_range(llvm::make_pointer_range(region));
  });
  return blocks;
}

} // namespace tile::ir
