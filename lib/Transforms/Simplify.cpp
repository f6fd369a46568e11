#include "tile/Analysis/Carried.h"
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tile::ir {

#define GEN_PASS_DEF_SIMPLIFYPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

bool isUniform(Value value) {
  return !isTile(value) || value.getDefiningOp<SplatOp>() || getUniformConstant(value);
}

Value getScalar(Builder &b, Value uniform) {
  if (auto splat = uniform.getDefiningOp<SplatOp>())
    return splat.getScalar();
  return isTile(uniform) ? b.constant(getElementTypeOrSelf(uniform), getUniformConstant(uniform))
                         : uniform;
}

void moveToScalars(RewriterBase &rewriter, Operation *op) {
  Builder b(op);
  SmallVector<Value> scalars =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return getScalar(b, operand); });
  if (!isa<ShapeOpInterface>(op))
    scalars = b.cloneWith(op, scalars,
                          llvm::map_to_vector(op->getResultTypes(),
                                              [](Type type) { return getElementTypeOrSelf(type); }))
                  ->getResults();
  for (auto [scalar, type] : llvm::zip(scalars, op->getResultTypes()))
    scalar = b.splatLike(type, scalar);
  rewriter.replaceOp(op, scalars);
}

void inlineTakenBranch(RewriterBase &rewriter, scf::IfOp op) {
  const std::optional<int64_t> condition = getConstantInteger(op.getCondition());
  if (!condition)
    return;
  Region &taken = *condition ? op.getThenRegion() : op.getElseRegion();
  if (taken.empty())
    return rewriter.eraseOp(op);
  Operation *yield = taken.front().getTerminator();
  rewriter.inlineBlockBefore(&taken.front(), op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
}

/// The uniform tile that each trip adds to a variable, or null.
Value getUniformAdvance(const Carried &variable) {
  if (!isTile(variable.targets().front()))
    return nullptr;
  Operation *update = variable.sources().back()->get().getDefiningOp();
  if (!isa_and_present<AddPtrOp, arith::AddIOp>(update) ||
      update->getOperand(0) != variable.targets().front())
    return nullptr;
  return isUniform(update->getOperand(1)) ? update->getOperand(1) : nullptr;
}

void carryScalarsInstead(scf::ForOp loop) {
  Companions offsets;
  Operation *op = addCompanions(
      loop,
      [&](Carried variable) -> SmallVector<Type> {
        const Type element = getElementTypeOrSelf(variable.type());
        if (!getUniformAdvance(variable))
          return {};
        return {isa<PointerType>(element) ? IntegerType::get(element.getContext(), 64) : element};
      },
      offsets);

  for (const Carried &variable : getCarried(op)) {
    const Value argument = variable.targets().front(), initial = variable.sources().front()->get();
    if (variable.sources().back()->get() == argument)
      for (Value target : variable.targets())
        target.replaceAllUsesWith(initial);
    if (!offsets.contains(argument))
      continue;

    const Value offset = offsets[argument].front();
    const SmallVector<OpOperand *, 2> sources = Carried::of(offset)->sources();
    sources.front()->set(Builder(op).zero(offset.getType()));
    Builder b(sources.back()->getOwner());
    sources.back()->set(b.add(offset, b.resize(getScalar(b, getUniformAdvance(variable)),
                                               getElementBits(offset.getType()), true)));
    for (Value target : variable.targets()) {
      b.setInsertionPointAfterValue(target);
      const Value moved = b.splatLike(target.getType(), offsets[target].front());
      target.replaceAllUsesWith(isa<PointerType>(getElementTypeOrSelf(target))
                                    ? b.make<AddPtrOp>(initial, moved)
                                    : b.add(initial, moved));
    }
  }
}

void simplify(PatternRewriter &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  SmallVector<Value> folded;
  if (op->getNumRegions() == 0 && !isa<arith::ConstantOp>(op) &&
      succeeded(rewriter.tryFold(op, folded)) && !folded.empty())
    return rewriter.replaceOp(op, folded);
  if ((op->hasTrait<OpTrait::Elementwise>() || isa<ShapeOpInterface>(op)) &&
      isTile(op->getResult(0)) && !isa<HintOp>(op) && llvm::all_of(op->getOperands(), isUniform))
    return moveToScalars(rewriter, op);
  llvm::TypeSwitch<Operation *>(op)
      .Case<LoadOp, StoreOp, AssertOp>(
          [&]<typename Op>(Op typed) { (void)Op::canonicalize(typed, rewriter); })
      .Case([&](scf::IfOp branch) { inlineTakenBranch(rewriter, branch); })
      .Case([&](scf::ForOp loop) { carryScalarsInstead(loop); });
}

struct SimplifyPass : impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();

    Builder b(&kernel.front().front());
    for (auto [argument, facts] :
         llvm::zip(kernel.getArguments(), getAssumptions(kernel).arguments))
      if (facts.isOne)
        argument.replaceAllUsesWith(b.integer(argument.getType(), 1));

    PatternRewriter rewriter(&getContext());
    kernel.getBody().walk([&](Operation *op) { simplify(rewriter, op); });
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, kernel);
    eraseDeadCode(kernel);
  }
};

} // namespace
} // namespace tile::ir
