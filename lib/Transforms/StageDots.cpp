#include "Staging.h"
#include "tile/Analysis/Carried.h"
#include "tile/Dialect/MmaLayouts.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_STAGEDOTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// The step of each index bit of a matrix that is kept in panels of at most `columns`.
SmallVector<int32_t> getPanelSteps(Type type, int64_t columns) {
  SmallVector<int32_t> steps(getIndexBits(type));
  int32_t step = 1;
  for (int8_t bit : MatrixBits(type).orderInPanels(llvm::Log2_64(columns)))
    steps[bit] = std::exchange(step, 2 * step);
  return steps;
}

/// Stores a factor where it is made, which may be outside the loops around the dot.
Value pack(func::FuncOp kernel, Value factor, Type element, int64_t panelColumns) {
  const Type type = withElement(factor.getType(), element);
  const Value scratch = allocateScratch(kernel, type);
  Builder b(factor.getLoc(), factor.getContext());
  b.setInsertionPointAfterValue(factor);
  const Value wide = b.widen(factor, element);
  storeStaged(b, makeAddresses(b, scratch, getShape(type), getPanelSteps(type, panelColumns)),
              wide);
  return scratch;
}

/// The variable of the loop around `dot` that only it reads and sets.
std::optional<Carried> findOwnVariable(DotOp dot) {
  const std::optional<Carried> variable = Carried::of(dot.getAddend());
  const bool isOwn = variable && isa<scf::ForOp>(variable->op) &&
                     variable->op == dot->getParentOp() && dot.getAddend().hasOneUse() &&
                     dot->hasOneUse() && &*dot->use_begin() == variable->sources().back();
  return isOwn ? variable : std::nullopt;
}

void stage(func::FuncOp kernel, DotOp dot) {
  const Type element = getElementTypeOrSelf(dot.getType());
  const ArrayRef<int64_t> shape = getShape(dot.getType());
  const int64_t depth = getShape(dot.getA().getType()).back();
  const Value left = pack(kernel, dot.getA(), element, depth),
              right = pack(kernel, dot.getB(), element, ScratchDotOp::panelColumns),
              sums = allocateScratch(kernel, dot.getType());

  const std::optional<Carried> variable = findOwnVariable(dot);
  Operation *span = variable ? variable->op : dot;
  const bool overwrites = isZeroConstant(dot.getAddend());
  Builder b(span);
  const Value addresses = makeDenseAddresses(b, sums, shape);
  if (!overwrites)
    storeStaged(b, addresses, variable ? variable->sources().front()->get() : dot.getAddend());
  b.setInsertionPoint(dot);
  ScratchDotOp::create(b, left, right, sums,
                       {llvm::product_of(shape.drop_back(2)), shape.end()[-2], shape.back(), depth},
                       overwrites);
  b.setInsertionPointAfter(span);
  (variable ? variable->targets().back() : dot.getResult())
      .replaceAllUsesWith(loadStaged(b, addresses, element));
}

struct StageDotsPass : impl::StageDotsPassBase<StageDotsPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!containsOp<DotOp>(kernel))
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();
    kernel.walk([&](DotOp dot) { stage(kernel, dot); });
    eraseDeadCode(kernel);
  }
};

} // namespace
} // namespace tile::ir
