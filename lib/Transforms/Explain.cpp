#include "tile/Analysis/Remarks.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_EXPLAINPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

void explainValue(const IndexAnalysis &indices, Value value) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << indices.get(value);
  emitRemark(value.getLoc(), text);
}

struct ExplainPass : impl::ExplainPassBase<ExplainPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyKernel(getOperation(), Layouts::Either)))
      return signalPassFailure();
    const IndexAnalysis indices(getOperation());
    getOperation().walk([&](Operation *op) {
      if (auto access = dyn_cast<AccessOpInterface>(op); access && !values)
        emitRemark(access.getLoc(), explainAccess(indices, access));
      for (Value result : op->getResults())
        if (values && !isa<FloatType>(getElementTypeOrSelf(result)) &&
            !isa<arith::ConstantOp, SplatOp>(op))
          explainValue(indices, result);
    });
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace tile::ir
