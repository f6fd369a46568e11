#include "tile/Analysis/Carried.h"
#include "tile/Analysis/Recomputable.h"
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_VERSIONCHUNKSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Moves the index arithmetic to the front, and returns the ops behind it.
SetVector<Operation *> hoistIndices(Block &body, const Recomputable &recomputable) {
  SetVector<Operation *> work;
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    const bool isIndex = recomputable.contains(&op) || (op.getNumRegions() == 0 && isMemoryEffectFree(&op) && llvm::none_of(op.getResults(), isTile));
    if (!isIndex || llvm::any_of(op.getOperands(), [&](Value operand) { return work.contains(operand.getDefiningOp()); }))
      work.insert(&op);
    else if (!work.empty())
      op.moveBefore(work.front());
  }
  return work;
}

void version(scf::ForOp loop, const Recomputable &recomputable, DenseSet<Operation *> &replaced) {
  Block &body = *loop.getBody();
  const SetVector<Operation *> work = hoistIndices(body, recomputable);
  SetVector<Value> masks;
  for (AccessOpInterface access : body.getOps<AccessOpInterface>())
    if (const Value mask = access.getMask(); mask && recomputable.contains(mask) && !work.contains(mask.getDefiningOp()))
      masks.insert(mask);
  if (masks.empty())
    return;

  Builder b(work.front());
  auto test = [&](bool all) {
    Value result = b.boolean(all);
    for (Value mask : masks)
      result = all ? b.bitAnd(MaskTestOp::create(b, true, mask), result) : b.bitOr(MaskTestOp::create(b, false, mask), result);
    return result;
  };
  auto copyWith = [&](std::optional<bool> known) {
    return [&, known] {
      IRMapping values;
      for (Value mask : known ? masks.getArrayRef() : ArrayRef<Value>())
        values.map(mask, b.integer(mask.getType(), *known));
      for (Operation *op : work)
        b.clone(*op, values);
      return llvm::map_to_vector(loop.getYieldedValues(), [&](Value value) { return values.lookupOrDefault(value); });
    };
  };
  body.getTerminator()->setOperands(b.branch(test(true), copyWith(true), [&] { return b.branch(test(false), copyWith(std::nullopt), copyWith(false)); }));
  for (Operation *op : work)
    op->walk([&](Operation *inner) { replaced.insert(inner); });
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
    const Recomputable recomputable(kernel);
    DenseSet<Operation *> replaced;
    for (scf::ForOp loop : loops)
      version(loop, recomputable, replaced);
    eraseDeadCode(kernel, replaced);
  }
};

} // namespace
} // namespace tile::ir
