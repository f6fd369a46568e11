#include "tile/Dialect/Builder.h"
#include "tile/Dialect/MmaLayouts.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_TAKETURNSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

bool isAsyncProduct(Operation &op) { return isa<MmaOp>(op) && cast<MmaOp>(op).isAsync(); }

/// A warpgroup must not wait for another while it has the turn, and a barrier keeps them in step
/// anyway. So only arithmetic that stays within warps may lie between the products.
bool gainsFromTurns(scf::ForOp loop, ArrayRef<int32_t> stages) {
  bool computes = false;
  for (Operation &op : *loop.getBody()) {
    auto wait = dyn_cast<MmaWaitOp>(op);
    computes |= wait && wait.getPending() == 0;
    if (isa<BarrierOp, ScanOp, AtomicOp, scf::ForOp, scf::IfOp, scf::WhileOp>(op))
      return false;
    // With one stage, the next tile waits for the other warpgroup's release.
    if (auto receive = dyn_cast<ReceiveOp>(op); receive && stages[receive.getChannel()] < 2)
      return false;
    if (!isa<ConvertLayoutOp, ReduceOp>(op))
      continue;
    const Type type = op.getOperand(0).getType();
    const Layout layout = getLayout(type).value_or(Layout());
    if (auto reduce = dyn_cast<ReduceOp>(op);
        reduce ? bitsOfAxis(getShape(type), reduce.getAxis()) &
                     imageOf(ArrayRef(layout.threads).drop_front(laneBits))
               : getExchangedBytes(type, op.getResult(0).getType()))
      return false;
  }
  return computes;
}

void addTurns(scf::ForOp loop) {
  auto add = [](Operation *before, bool passes) {
    Builder b(before);
    TurnOp::create(b, passes);
  };
  // If the body ends in a product, that run goes on in the next trip.
  bool hasTurn = false;
  for (Operation &op : *loop.getBody())
    hasTurn = isAsyncProduct(op) || (hasTurn && !isa<MmaWaitOp>(op));
  if (hasTurn) {
    add(loop, false);
    add(loop->getNextNode(), true);
  }
  for (Operation &op : *loop.getBody())
    if (hasTurn ? isa<MmaWaitOp>(op) : isAsyncProduct(op))
      add(&op, std::exchange(hasTurn, !hasTurn));
}

struct TakeTurnsPass : impl::TakeTurnsPassBase<TakeTurnsPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    // Four warpgroups keep the tensor cores busy by themselves.
    if (!kernel->hasAttr(attr::loader) || getInteger(kernel, attr::threads) != 2 << warpgroupBits)
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Present)) || failed(verifyAllocated(kernel)))
      return signalPassFailure();
    kernel.walk([&](scf::ForOp loop) {
      if (gainsFromTurns(loop, getChannelStages(kernel)))
        addTurns(loop);
    });
  }
};

} // namespace
} // namespace tile::ir
