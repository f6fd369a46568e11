#include "tile/Analysis/IndexAnalysis.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_EXPLAINPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

void explainAccess(const IndexAnalysis &indices, AccessOpInterface access) {
  const size_t contiguous = indices.getContiguousBits(access).size();
  const unsigned vector = indices.getVectorBits(access);
  if (vector > 0)
    emitRemark(access.getLoc()) << "moves " << (1 << vector) << " elements at a time";
  else if (contiguous > 0)
    emitRemark(access.getLoc())
        << "stays scalar: " << (1 << contiguous)
        << " addresses in a row are consecutive, but their alignment is not known";
  else
    emitRemark(access.getLoc()) << "stays scalar: the addresses are not known to be consecutive";
}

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
        explainAccess(indices, access);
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
