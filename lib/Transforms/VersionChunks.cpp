#include "tile/Transforms/Elements.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_VERSIONCHUNKSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Tests whole chunks by their ends, and gives up on a mask that is no range.
class ChunkTests final : public Elements {
public:
  using Elements::Elements;

private:
  Value combineRun(Builder &b, Value, uint32_t, uint32_t, bool all) override { return b.boolean(!all); }
};

/// Moves the scalars that depend on no tile to the front, and returns the first op behind them.
Operation *hoistScalars(Block &body) {
  Operation *first = nullptr;
  DenseSet<Operation *> staying;
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    const bool isFree = op.getNumRegions() == 0 && isMemoryEffectFree(&op) && llvm::none_of(op.getResults(), isTile) &&
                        llvm::none_of(op.getOperands(), [&](Value operand) { return staying.contains(operand.getDefiningOp()); });
    if (!isFree)
      staying.insert(&op);
    else if (first)
      op.moveBefore(first);
    first = first || isFree ? first : &op;
  }
  return first ? first : body.getTerminator();
}

void version(scf::ForOp loop, ChunkTests &tests) {
  Block &body = *loop.getBody();
  SetVector<Value> masks;
  for (AccessOpInterface access : body.getOps<AccessOpInterface>())
    if (access.getMask() && tests.recomputable.contains(access.getMask()))
      masks.insert(access.getMask());
  if (masks.empty())
    return;

  Operation *first = hoistScalars(body);
  const auto work = llvm::to_vector(llvm::make_pointer_range(llvm::make_range(first->getIterator(), body.getTerminator()->getIterator())));
  Builder b(first);
  Value isFull = b.boolean(true), isUsed = b.boolean(false);
  tests.inColdBranch(b, [&] {
    for (Value mask : masks) {
      const uint32_t all = (1U << getIndexBits(mask)) - 1;
      isFull = b.bitAnd(isFull, tests.isAllTrue(b, mask, 0, all));
      isUsed = b.bitOr(isUsed, tests.mayBeTrue(b, mask, 0, all));
    }
    return SmallVector<Value>();
  });

  auto copyWith = [&](std::optional<bool> known) {
    return [&, known] {
      IRMapping values;
      for (Value mask : known ? masks.getArrayRef() : ArrayRef<Value>())
        values.map(mask, b.integer(mask.getType(), *known));
      for (Operation *op : work)
        if (op->getNumResults() != 1 || !values.contains(op->getResult(0)))
          b.clone(*op, values);
      return llvm::map_to_vector(loop.getYieldedValues(), [&](Value value) { return values.lookupOrDefault(value); });
    };
  };
  body.getTerminator()->setOperands(b.branch(isFull, copyWith(true), [&] { return b.branch(isUsed, copyWith(std::nullopt), copyWith(false)); }));
  for (Operation *op : work)
    op->walk([&](Operation *inner) { tests.replaced.insert(inner); });
}

struct VersionChunksPass : impl::VersionChunksPassBase<VersionChunksPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    SmallVector<scf::ForOp> loops;
    kernel.walk([&](scf::ForOp loop) {
      if (loop->removeAttr(attr::chunks))
        loops.push_back(loop);
    });
    if (loops.empty())
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();
    ChunkTests tests(kernel);
    for (scf::ForOp loop : loops)
      version(loop, tests);
    tests.finish(kernel);
  }
};

} // namespace
} // namespace tile::ir
