#include "tile/Analysis/Carried.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_PLACEBARRIERSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// The accesses since the last barrier, each with the outermost loop that has gone round since.
using Pending = llvm::SmallSetVector<std::pair<Operation *, Operation *>, 8>;

/// An atomic orders only the accesses of its own thread, unless a barrier joins the others to it.
/// Either may be null; the answer is nothing where addresses have to decide.
std::optional<bool> needsOrder(AtomicOp first, AtomicOp second) {
  if (first && !first->use_empty() && isAcquire(first.getOrdering()))
    return true;
  if (first && second && first.getKind() == second.getKind() &&
      first.getKind() < AtomicKind::Exchange && first->use_empty() && second->use_empty() &&
      (first == second || second.getOrdering() == Ordering::relaxed))
    return false;
  if (second && isRelease(second.getOrdering()))
    return true;
  return std::nullopt;
}

class BarrierPlacer {
public:
  explicit BarrierPlacer(func::FuncOp kernel)
      : indices(kernel), dependences(kernel, indices), hasStashes(containsOp<StashOp>(kernel)) {}

  void visit(Region &region, Pending &pending) {
    for (Operation &op : region.getOps()) {
      // Each access is compared with all that are pending. One barrier among so many costs little.
      constexpr size_t maxPending = 256;
      if (pending.size() > maxPending && (isa<AccessOpInterface>(op) || isControlFlow(&op)))
        synchronizeBefore(&op, pending);
      if (isa<BarrierOp>(op))
        pending.clear();
      else if (isa<AccessOpInterface, StashOp>(op) || readsStash(&op))
        visitAccess(&op, pending);
      else if (auto branch = dyn_cast<scf::IfOp>(op))
        visitBranch(branch, pending);
      else if (isa<scf::ForOp, scf::WhileOp>(op))
        visitLoop(&op, pending);
    }
  }

private:
  static void synchronizeBefore(Operation *op, Pending &pending) {
    Builder b(op);
    BarrierOp::create(b);
    pending.clear();
  }

  /// A product in the background reads until it is waited for.
  bool readsStash(Operation *op) const {
    return (isa<MmaWaitOp>(op) && hasStashes) ||
           (isa<MmaOp, UnstashOp>(op) &&
            llvm::any_of(op->getOperands(), [](Value in) { return in.getDefiningOp<StashOp>(); }));
  }

  void visitAccess(Operation *op, Pending &pending) {
    auto access = dyn_cast<AccessOpInterface>(op);
    if (llvm::any_of(pending, [&](auto earlier) {
          auto first = dyn_cast<AccessOpInterface>(earlier.first);
          // Stashes share their memory, so any may take the place of one that was read.
          return first && access
                     ? races(first, access, earlier.second)
                     : !first && !access && isa<StashOp>(earlier.first) != isa<StashOp>(op);
        }))
      synchronizeBefore(op, pending);
    pending.insert({op, nullptr});
  }

  void visitBranch(scf::IfOp op, Pending &pending) {
    Pending otherwise = pending;
    visit(op.getThenRegion(), pending);
    visit(op.getElseRegion(), otherwise);
    pending.set_union(otherwise);
  }

  /// Two trips show every pair of accesses. The loop may end after any of its regions.
  void visitLoop(Operation *loop, Pending &atExit) {
    if (llvm::any_of(atExit, [](auto earlier) { return isa<StashOp>(earlier.first); }))
      synchronizeBefore(loop, atExit);
    Pending pending = atExit;
    for (int trip = 0; trip < 2; ++trip) {
      for (Region &region : loop->getRegions()) {
        visit(region, pending);
        atExit.set_union(pending);
      }
      for (auto [access, since] : pending.takeVector())
        pending.insert({access, loop->isAncestor(access) && (!since || loop->isAncestor(since))
                                    ? loop
                                    : since});
    }
  }

  bool races(AccessOpInterface first, AccessOpInterface second, Operation *loop) const {
    if (std::optional<bool> ordered =
            needsOrder(dyn_cast<AtomicOp>(*first), dyn_cast<AtomicOp>(*second)))
      return *ordered;
    // Strip-mining has made the trips independent, but for the partial results that it keeps
    // itself.
    if (loop && loop->hasAttr(attr::chunks) && loop->isAncestor(second) &&
        llvm::none_of(findBuffers(second.getPointer()), isScratch))
      return false;
    const Dependence dependence = dependences.classify(first, second, loop);
    if (dependence != Dependence::SameElement)
      return dependence == Dependence::Unknown;
    // Of the threads that hold copies, all read and the first writes.
    const std::optional<Layout> layout = getLayout(first.getPointer().getType());
    const bool onlyWrite = isa<StoreOp>(first) && isa<StoreOp>(second);
    return layout != getLayout(second.getPointer().getType()) ||
           (!onlyWrite && (!layout || layout->copyBits()));
  }

  IndexAnalysis indices;
  DependenceAnalysis dependences;
  bool hasStashes;
};

struct PlaceBarriersPass : impl::PlaceBarriersPassBase<PlaceBarriersPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (failed(verifyKernel(kernel, Layouts::Present)))
      return signalPassFailure();
    Pending pending;
    if (getInteger(kernel, attr::threads) > 1)
      BarrierPlacer(kernel).visit(kernel.getBody(), pending);
  }
};

} // namespace
} // namespace tile::ir
