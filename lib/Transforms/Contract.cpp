#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_CONTRACTPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

void contract(Operation *sum) {
  for (OpOperand &operand : sum->getOpOperands()) {
    auto product = operand.get().getDefiningOp<arith::MulFOp>();
    if (!product || !product->hasOneUse() || product->getBlock() != sum->getBlock())
      continue;
    Builder b(sum);
    const bool isLeft = operand.getOperandNumber() == 0;
    Value factor = product.getLhs(), addend = sum->getOperand(isLeft ? 1 : 0);
    if (isa<arith::SubFOp>(sum)) {
      Value &negated = isLeft ? addend : factor;
      negated = b.make<arith::NegFOp>(negated);
    }
    sum->getResult(0).replaceAllUsesWith(math::FmaOp::create(b, factor, product.getRhs(), addend));
    sum->erase();
    product.erase();
    return;
  }
}

void addInDot(Operation *sum) {
  for (OpOperand &operand : sum->getOpOperands()) {
    auto dot = operand.get().getDefiningOp<DotOp>();
    if (!dot || !dot->hasOneUse() || dot->getBlock() != sum->getBlock() ||
        !isZeroConstant(dot.getAddend()) ||
        (isa<arith::AddFOp>(sum) && getElementBits(dot.getA().getType()) == 8))
      continue;
    dot->moveBefore(sum);
    dot.getAddendMutable().set(sum->getOperand(1 - operand.getOperandNumber()));
    sum->replaceAllUsesWith(dot);
    return sum->erase();
  }
}

struct ContractPass : impl::ContractPassBase<ContractPass> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(attr::noContract))
      return;
    getOperation().walk([](Operation *op) {
      if (isa<arith::AddFOp, arith::AddIOp>(op))
        addInDot(op);
    });
    getOperation().walk([](Operation *op) {
      if (isa<arith::AddFOp, arith::SubFOp>(op) && getElementBits(op->getResult(0).getType()) >= 32)
        contract(op);
    });
  }
};

} // namespace
} // namespace tile::ir
