#include "tile/Analysis/Carried.h"
#include "tile/Analysis/IndexAnalysis.h"
#include "tile/Analysis/Recomputable.h"
#include "tile/Dialect/Builder.h"
#include "tile/Dialect/MmaLayouts.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_PLANDOTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

MmaUnit chooseUnit(DotOp dot, unsigned arch) {
  const Type a = dot.getA().getType(), element = getElementTypeOrSelf(a);
  if (getElementBits(element) > 32 || (getElementBits(element) == 32 && !dot.getTf32()) ||
      element.isInteger(32) || getShape(a).back() * getElementBytes(element) < mmaDepthBytes)
    return MmaUnit::Thread;
  const ArrayRef<int64_t> shape = getShape(dot.getType());
  return arch == hopperArch && shape.end()[-2] >= 64 && shape.back() >= 16 ? MmaUnit::Warpgroup
                                                                           : MmaUnit::Warp;
}

/// Whether the results of dots are reduced or multiplied again, which is free only within a warp.
bool wantsWholeRows(ArrayRef<DotOp> dots) {
  SetVector<Operation *> users;
  for (DotOp dot : dots)
    users.insert(dot);
  for (size_t next = 0; next < users.size(); ++next)
    for (OpOperand &use : users[next]->getUses()) {
      if (isa<ReduceOp>(use.getOwner()) || (isa<DotOp>(use.getOwner()) && !use.getOperandNumber()))
        return true;
      if (use.getOwner()->hasTrait<OpTrait::Elementwise>())
        users.insert(use.getOwner());
    }
  return false;
}

/// The fewest thread bits with which no computed tile takes more than 128 registers of a thread,
/// and no access more than 256 elements.
int countNeededThreadBits(func::FuncOp kernel) {
  constexpr int registerBits = 7;
  const Recomputable recomputable(kernel);
  int needed = laneBits;
  kernel.walk([&](Operation *op) {
    if (auto access = dyn_cast<AccessOpInterface>(op))
      needed =
          std::max(needed, static_cast<int>(getIndexBits(access.getPointer())) - registerBits - 1);
    if (isa<LoadOp, ShapeOpInterface>(op) || recomputable.contains(op))
      return;
    for (Type type : op->getResultTypes())
      if (!isa<PointerType>(getElementTypeOrSelf(type)))
        needed = std::max(needed, static_cast<int>(getIndexBits(type)) - registerBits +
                                      (getElementTypeOrSelf(type).isF64() ? 1 : 0));
  });
  return needed;
}

int chooseThreadBits(func::FuncOp kernel, ArrayRef<DotOp> dots, unsigned arch, bool wholeRows) {
  int least = laneBits, most = maxThreadBits, usual = laneBits;
  for (DotOp dot : dots) {
    const auto bits = static_cast<int>(getIndexBits(dot.getType()));
    const int rowBits = bits - static_cast<int>(MatrixBits(dot.getType()).columns.size());
    const MmaUnit unit = chooseUnit(dot, arch);
    usual = std::max(usual, std::min<int>(bits - 3, warpgroupBits));
    if (unit == MmaUnit::Thread)
      least = std::max(least, std::min(bits - 6, 8));
    if (unit != MmaUnit::Warpgroup)
      continue;
    // Two warpgroups keep the tensor cores busy while one of them does something else.
    least = std::max<int>(least, warpgroupBits + (rowBits > 6 ? 1 : 0));
    if (wholeRows)
      most = std::min(most, rowBits + 1);
  }
  const int64_t warps = getInteger(kernel, attr::numWarps);
  const int wanted = warps ? static_cast<int>(laneBits + llvm::Log2_64(warps)) : usual;
  return std::max({std::min(wanted, most), least, countNeededThreadBits(kernel)});
}

/// Turns a reshaped load into a load of the reshaped addresses, so that it can be streamed.
void absorbReshape(Value factor) {
  while (isTranspose(factor.getDefiningOp()))
    factor = factor.getDefiningOp()->getOperand(0);
  auto reshape = factor.getDefiningOp<ReshapeOp>();
  auto load = reshape ? reshape.getSource().getDefiningOp<LoadOp>() : nullptr;
  if (!load || !load->hasOneUse())
    return;
  Builder b(load);
  const auto operands = llvm::map_to_vector(load->getOperands(), [&](Value operand) {
    return b.reshape(operand, getShape(reshape.getType()));
  });
  reshape->replaceAllUsesWith(b.cloneWith(load, operands, reshape.getType()));
  reshape.erase();
  load.erase();
}

class Planner {
public:
  Planner(func::FuncOp kernel, unsigned arch, bool wholeRows)
      : indices(kernel), arch(arch), wholeRows(wholeRows) {}

  void plan(DotOp dot) {
    const MmaUnit unit = chooseUnit(dot, arch);
    const auto [left, transposesA] = place(dot, unit, /*isA=*/true);
    const auto [right, transposesB] = place(dot, unit, /*isA=*/false);
    Builder b(dot);
    dot->replaceAllUsesWith(
        MmaOp::create(b, unit, left, right, dot.getAddend(), transposesA, transposesB, wholeRows));
    dot.erase();
  }

private:
  /// A factor as the instruction takes it, and whether that is its transpose.
  std::pair<Value, bool> place(DotOp dot, MmaUnit unit, bool isA) {
    Value tile = isA ? dot.getA() : dot.getB();
    bool isTransposed = false;
    for (; isTranspose(tile.getDefiningOp()); isTransposed = !isTransposed)
      tile = tile.getDefiningOp()->getOperand(0);
    Builder b(dot.getLoc(), dot.getContext());
    b.setInsertionPointAfterValue(tile);
    const Value original = tile;

    // `mma.sync` has no fp8 before sm_89, and fp16 holds every such value.
    Type element = getElementTypeOrSelf(tile);
    if (unit == MmaUnit::Thread)
      element = getElementTypeOrSelf(dot.getType());
    else if (unit == MmaUnit::Warp && getElementBits(element) == 8 && isa<FloatType>(element))
      element = b.getF16Type();
    tile = b.widen(tile, element);

    // Each warp computes the part that it multiplies. With few rows, no two need the same of `b`.
    const bool isHalf = getElementBits(element) == 16,
               suitsRegisters =
                   isA ? !isTransposed
                       : unit == MmaUnit::Warp && getShape(dot.getType()).end()[-2] <= 32;
    if (isHalf && suitsRegisters && tile.getDefiningOp() && !tile.getDefiningOp<LoadOp>() &&
        tile.getParentBlock() == dot->getBlock())
      return {isTransposed ? b.transpose(tile) : tile, false};
    // `wgmma` reads other types only with the depth along the fast axis.
    const bool flips =
        unit == MmaUnit::Warpgroup && !isHalf ? isTransposed == isA : liesByColumns(original);
    Value &stash = stashes[{tile, flips}];
    if (!stash)
      stash = StashOp::create(b, flips ? b.transpose(tile) : tile);
    return {stash, isTransposed != flips};
  }

  /// Whether the first load that the tile is computed from has neighbouring rows side by side.
  bool liesByColumns(Value tile) const {
    llvm::SmallSetVector<Value, 8> sources;
    sources.insert(tile);
    for (size_t next = 0; next < sources.size(); ++next) {
      Operation *op = Value(sources[next]).getDefiningOp();
      if (auto load = dyn_cast_if_present<LoadOp>(op)) {
        const BitMap contiguous = indices.getContiguousBits(load);
        return !contiguous.empty() &&
               llvm::is_contained(MatrixBits(tile.getType()).rows, contiguous.front());
      }
      if (op && op->hasTrait<OpTrait::Elementwise>())
        sources.insert_range(llvm::make_filter_range(op->getOperands(), isTile));
    }
    return false;
  }

  const IndexAnalysis indices;
  const unsigned arch;
  const bool wholeRows;
  DenseMap<std::pair<Value, unsigned>, Value> stashes;
};

struct PlanDotsPass : impl::PlanDotsPassBase<PlanDotsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    SmallVector<DotOp> dots;
    kernel.walk([&](DotOp dot) { dots.push_back(dot); });
    if (dots.empty())
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();

    const bool wholeRows = wantsWholeRows(dots);
    const int threadBits = chooseThreadBits(kernel, dots, arch, wholeRows);
    if (threadBits > int{maxThreadBits}) {
      dots.front().emitError("on a GPU, a kernel with 'dot' cannot compute tiles of more than "
                             "131072 elements, or 65536 in fp64");
      return signalPassFailure();
    }
    setInteger(kernel, attr::threads, 1 << threadBits);
    setInteger(kernel, attr::arch, arch);
    for (DotOp dot : dots)
      for (unsigned factor : {0, 1})
        absorbReshape(dot.getOperand(factor));
    Planner planner(kernel, arch, wholeRows);
    for (DotOp dot : dots)
      planner.plan(dot);
    eraseDeadCode(kernel);
  }
};

} // namespace
} // namespace tile::ir
