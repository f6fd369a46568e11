#include "TileToGpu/Schedule.h"

namespace tile::ir {
namespace {

bool isScalar(Operation &op) {
  return op.getNumRegions() == 0 &&
         llvm::none_of(llvm::concat<Value>(op.getResults(), op.getOperands()), isTile);
}

/// A load that is sent on is a part of its `tile.send`.
bool isOwnLoad(Operation &op) {
  auto send = dyn_cast_if_present<SendOp>(op.getNextNode());
  return isa<LoadOp>(op) && !(send && send.getLoad());
}

bool isPlainLoad(Operation &op) { return isOwnLoad(op) && !cast<LoadOp>(op).signals(); }

/// A scalar costs one register, so its load may as well be under way during a reduction.
void hoistScalarsOverCollectives(Block &block) {
  Operation *fence = nullptr;
  DenseSet<Operation *> behind;
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    if (!isPlainLoad(op) && !leavesMemoryAlone(&op)) {
      fence = nullptr;
    } else if (fence && isScalar(op) && llvm::none_of(op.getOperands(), [&](Value operand) {
                 return behind.contains(operand.getDefiningOp());
               })) {
      op.moveBefore(fence);
      continue;
    } else if (!fence && isa<ReduceOp, ScanOp>(op)) {
      fence = &op;
      behind.clear();
    }
    behind.insert(&op);
  }
}

StoreOp findSlicedStore(ArrayRef<LoadOp> loads) {
  constexpr size_t manyElements = 32;
  const std::optional<Layout> layout = getLayout(loads.front()->getResult(0).getType());
  if (!layout || layout->registerCount() * loads.size() < manyElements)
    return nullptr;
  for (Operation *op = loads.front(); op; op = op->getNextNode()) {
    const bool isAccess = isa<StoreOp>(op) || llvm::is_contained(loads, op);
    if (!isAccess && isScalar(*op) && leavesMemoryAlone(op))
      continue;
    if (!isAccess && !op->hasTrait<OpTrait::Elementwise>() && !isa<arith::ConstantOp, SplatOp>(op))
      return nullptr;
    if (getLayout((isAccess ? op->getOperand(0) : op->getResult(0)).getType()) != layout)
      return nullptr;
    if (auto store = dyn_cast<StoreOp>(op))
      return store;
  }
  return nullptr;
}

} // namespace

/// Arithmetic on loaded values goes behind the loads that follow it, and all else in front of them.
DenseMap<Operation *, LoadGroup> scheduleLoads(Block &block) {
  hoistScalarsOverCollectives(block);
  DenseMap<Operation *, LoadGroup> groups;
  SmallVector<Operation *> behindCollective;
  Operation *first = nullptr;
  bool hasCombined = false;
  DenseSet<Operation *> waiting;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    // A report is a branch, which no load should have to wait for.
    const bool waits = isa<ReportOp>(op) || llvm::any_of(op.getOperands(), [&](Value operand) {
                         return waiting.contains(operand.getDefiningOp());
                       });
    if (isPlainLoad(op) && first && !waits) {
      op.moveAfter(groups[first].loads.back());
      groups[first].loads.push_back(cast<LoadOp>(op));
    } else if (auto load = dyn_cast<LoadOp>(op); isOwnLoad(op)) {
      groups[&op].loads = {load};
      first = load.signals() ? nullptr : &op;
      waiting.clear();
      if (hasCombined && first)
        behindCollective.push_back(first);
    } else if (op.getNumRegions() > 0 || op.hasTrait<OpTrait::IsTerminator>() ||
               !leavesMemoryAlone(&op)) {
      first = nullptr;
      hasCombined |= isa<ReduceOp, ScanOp>(op);
    } else if (first && !waits) {
      op.moveBefore(first);
      continue;
    }
    waiting.insert(&op);
  }
  for (Operation *start : behindCollective)
    groups[start].slicedUntil = findSlicedStore(groups[start].loads);
  return groups;
}

} // namespace tile::ir
