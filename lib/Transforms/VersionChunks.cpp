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
    const bool isIndex =
        recomputable.contains(&op) || (op.getNumRegions() == 0 && isMemoryEffectFree(&op) &&
                                       llvm::none_of(op.getResults(), isTile));
    if (!isIndex || llvm::any_of(op.getOperands(), [&](Value operand) {
          return work.contains(operand.getDefiningOp());
        }))
      work.insert(&op);
    else if (!work.empty())
      op.moveBefore(work.front());
  }
  return work;
}

/// The bytes that one access of a rotated row moves.
int64_t getVectorBytes(AccessOpInterface access) {
  return getInteger(access, attr::rotated) * getPointeeBytes(access.getPointer());
}

/// A mask that is true where a chunk of a rotated row is in order and aligned.
Value makeAlignmentMask(Builder &b, AccessOpInterface access) {
  const Value pointer = access.getPointer();
  const Type type = withElement(pointer.getType(), b.getI32Type());
  const Value slot = ArangeOp::create(b, type, 0, getShape(type).front());
  const Value address =
      b.resize(b.make<PtrCastOp>(withElement(type, b.getI64Type()), pointer), 32, false);
  return b.equal(
      b.bitAnd(b.sub(address, b.mul(slot, getPointeeBytes(pointer))), getVectorBytes(access) - 1),
      0);
}

class Versioner {
public:
  Versioner(scf::ForOp loop, const Recomputable &recomputable)
      : loop(loop), work(hoistIndices(*loop.getBody(), recomputable)) {
    auto isKnownFirst = [&](Value tile) {
      return tile && recomputable.contains(tile) && !work.contains(tile.getDefiningOp());
    };
    for (AccessOpInterface access : loop.getOps<AccessOpInterface>()) {
      if (isKnownFirst(access.getMask()))
        masks.insert(access.getMask());
      if (access->hasAttr(attr::rotated) && isKnownFirst(access.getPointer()))
        rotated.insert(access);
    }
    for (Operation &op : loop.getBody()->without_terminator())
      if (recomputable.contains(&op) || work.contains(&op))
        copied.push_back(&op);
  }

  void run(DenseSet<Operation *> &replaced) {
    if (masks.empty() && rotated.empty())
      return;
    Builder b(work.front());
    Value isWhole = b.boolean(true);
    for (Value mask : masks)
      isWhole = b.bitAnd(MaskTestOp::create(b, true, mask), isWhole);
    for (Operation *access : rotated)
      isWhole = b.bitAnd(
          MaskTestOp::create(b, true, makeAlignmentMask(b, cast<AccessOpInterface>(access))),
          isWhole);
    loop.getBody()->getTerminator()->setOperands(b.branch(
        isWhole, [&] { return copy(b, true); },
        [&] {
          Value isUsed = b.boolean(masks.empty());
          for (Value mask : masks)
            isUsed = b.bitOr(MaskTestOp::create(b, false, mask), isUsed);
          return b.branch(
              isUsed, [&] { return copy(b, std::nullopt); }, [&] { return copy(b, false); });
        }));
    for (Operation *op : work)
      op->walk([&](Operation *inner) { replaced.insert(inner); });
  }

private:
  SmallVector<Value> copy(Builder &b, std::optional<bool> maskValue) {
    const bool isAligned = maskValue == true && !rotated.empty();
    IRMapping values;
    for (Operation *op : copied) {
      if (maskValue && op->getNumResults() == 1 && masks.contains(op->getResult(0))) {
        values.map(op->getResult(0), b.integer(op->getResult(0).getType(), *maskValue));
      } else if (isAligned && isa<arith::AndIOp>(op) && op->hasAttr(attr::rotated)) {
        values.map(op->getResult(0), values.lookupOrDefault(op->getOperand(0)));
      } else if (Operation *clone = b.clone(*op, values); isAligned && rotated.contains(op)) {
        Builder before(clone);
        const auto multiple = b.getDenseI64ArrayAttr(getVectorBytes(cast<AccessOpInterface>(op)));
        clone->setOperand(0,
                          HintOp::create(before, clone->getOperand(0), multiple, nullptr, nullptr));
      }
    }
    return llvm::map_to_vector(loop.getYieldedValues(),
                               [&](Value value) { return values.lookupOrDefault(value); });
  }

  scf::ForOp loop;
  const SetVector<Operation *> work;
  /// The work, and the index tiles, which may simplify in a version.
  SmallVector<Operation *> copied;
  SetVector<Value> masks;
  SetVector<Operation *> rotated;
};

struct VersionChunksPass : impl::VersionChunksPassBase<VersionChunksPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    SmallVector<scf::ForOp> loops;
    kernel.walk([&](scf::ForOp loop) {
      if (loop->hasAttr(attr::chunks))
        loops.push_back(loop);
    });
    if (loops.empty())
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();
    const Recomputable recomputable(kernel);
    DenseSet<Operation *> replaced;
    for (scf::ForOp loop : loops)
      Versioner(loop, recomputable).run(replaced);
    eraseDeadCode(kernel, replaced);
  }
};

} // namespace
} // namespace tile::ir
