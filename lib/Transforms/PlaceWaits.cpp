// Follows the queue of running products through each block. A loop's body starts with those that
// its last trip left running.
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

#include <deque>

namespace tile::ir {

#define GEN_PASS_DEF_PLACEWAITSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

struct Running {
  MmaOp op;
  /// Null once another product has taken it as its addend.
  Value result;
  bool isFromLastTrip = false;
};

/// The waits that end one product.
struct Ends {
  /// In the same run of its block or, if it outlives its trip, behind its loop.
  Operation *last = nullptr;
  Operation *inNextTrip = nullptr;
};

/// Control flow has a queue of its own, and a stash may take the memory that a product reads.
bool needsEmptyQueue(Operation *op) {
  return isa<StashOp, scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

bool isAddendOfAsync(OpOperand &use) {
  auto user = dyn_cast<MmaOp>(use.getOwner());
  return user && user.isAsync() && &use == &user.getAddendMutable() && use.get().hasOneUse();
}

class WaitPlacer {
public:
  explicit WaitPlacer(ArrayRef<int32_t> stages) : stages(stages) {}

  void visit(Block &block) {
    const SmallVector<Running> outliving = findOutliving(block);
    std::deque<Running> queue(outliving.begin(), outliving.end());
    for (Operation &op : llvm::make_early_inc_range(block)) {
      size_t ending = 0;
      for (auto [i, running] : llvm::enumerate(queue))
        if (mustEnd(running, &op, outliving))
          ending = i + 1;
      if (ending)
        wait(Builder(&op), queue, ending);
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          visit(inner);
      if (auto product = dyn_cast<MmaOp>(op); product && product.isAsync()) {
        for (Running &running : queue)
          running.result = running.result == product.getAddend() ? nullptr : running.result;
        queue.push_back({product, product.getResult()});
      }
    }
    if (queue.empty())
      return;
    Operation *loop = block.getParentOp();
    for (Running &running : queue)
      if (running.result)
        running.result = loop->getResult(running.result.use_begin()->getOperandNumber());
    wait(Builder(loop->getNextNode()), queue, queue.size());
  }

  void release(ReceiveOp receive) {
    Block *block = receive->getBlock();
    Operation *last = receive, *inNextTrip = nullptr, *behindLoop = nullptr;
    auto takeLater = [](Operation *&latest, Operation *op) {
      latest = !latest || latest->isBeforeInBlock(op) ? op : latest;
    };
    for (Operation *user : receive->getUsers()) {
      const Ends end = ends.lookup(user);
      if (end.inNextTrip && user->getBlock() == block) {
        takeLater(inNextTrip, end.inNextTrip);
        behindLoop = end.last;
      } else {
        takeLater(last, block->findAncestorOpInBlock(end.last ? *end.last : *user));
      }
    }
    auto releaseAfter = [&](Operation *op, function_ref<Value(Builder &)> getCondition) {
      Builder b(receive.getLoc(), op->getNextNode());
      ReleaseOp::create(b, receive.getChannel(), getCondition(b));
    };
    if (!inNextTrip)
      return releaseAfter(last, [](Builder &b) { return b.boolean(true); });
    auto loop = cast<scf::ForOp>(block->getParentOp());
    using enum Builder::Predicate;
    releaseAfter(inNextTrip, [&](Builder &b) {
      return b.compare(ne, loop.getInductionVar(), loop.getLowerBound());
    });
    releaseAfter(behindLoop, [&](Builder &b) {
      return b.compare(loop.getUnsignedCmp() ? ult : slt, loop.getLowerBound(),
                       loop.getUpperBound());
    });
  }

private:
  /// The last products of a loop's body, as far as they may still run in the next trip.
  SmallVector<Running> findOutliving(Block &block) const {
    auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
    SmallVector<Running> found;
    for (Operation &op : llvm::reverse(block)) {
      if (!loop || needsEmptyQueue(&op))
        break;
      auto product = dyn_cast<MmaOp>(op);
      if (!product || !product.isAsync())
        continue;
      if (!product->hasOneUse() || !canOutlive(product.getA(), block) ||
          !canOutlive(product.getB(), block))
        break;
      OpOperand &use = *product->use_begin();
      const bool isYielded = use.getOwner() == block.getTerminator();
      if (!isYielded && (!isAddendOfAsync(use) || use.getOwner()->getBlock() != &block))
        break;
      found.insert(
          found.begin(),
          {product, isYielded ? loop.getRegionIterArg(use.getOperandNumber()) : Value(), true});
    }
    return found;
  }

  /// Whether the next trip can make a factor's successor while the factor is still being read.
  bool canOutlive(Value factor, Block &block) const {
    if (factor.getParentBlock() != &block)
      return true;
    if (auto receive = factor.getDefiningOp<ReceiveOp>())
      return stages[receive.getChannel()] > 1;
    return isTile(factor) && factor.getDefiningOp();
  }

  static bool mustEnd(Running running, Operation *before, ArrayRef<Running> outliving) {
    if (before->hasTrait<OpTrait::IsTerminator>())
      return running.isFromLastTrip ||
             llvm::none_of(outliving, [&](const Running &one) { return one.op == running.op; });
    // The registers of `a` must not change while they are read.
    return needsEmptyQueue(before) ||
           (running.isFromLastTrip && isTile(running.op.getA()) &&
            running.op.getA().getDefiningOp() == before) ||
           llvm::any_of(before->getOpOperands(), [&](OpOperand &use) {
             return use.get() == running.result && !isAddendOfAsync(use);
           });
  }

  void wait(Builder b, std::deque<Running> &queue, size_t count) {
    SmallVector<Value> results;
    for (const Running &running : llvm::make_range(queue.begin(), queue.begin() + count))
      if (running.result)
        results.push_back(running.result);
    auto op = MmaWaitOp::create(b, ValueRange(results).getTypes(), queue.size() - count, results);
    for (auto [running, ended] : llvm::zip(results, op.getResults()))
      running.replaceAllUsesExcept(ended, op);
    for (; count > 0; --count, queue.pop_front()) {
      Ends &end = ends[queue.front().op];
      (queue.front().isFromLastTrip ? end.inNextTrip : end.last) = op;
    }
  }

  ArrayRef<int32_t> stages;
  DenseMap<Operation *, Ends> ends;
};

struct PlaceWaitsPass : impl::PlaceWaitsPassBase<PlaceWaitsPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!containsOp<MmaOp>(kernel))
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Present)) || failed(verifyAllocated(kernel)))
      return signalPassFailure();
    WaitPlacer placer(getChannelStages(kernel));
    placer.visit(kernel.front());
    kernel.walk([&](ReceiveOp receive) { placer.release(receive); });
  }
};

} // namespace
} // namespace tile::ir
