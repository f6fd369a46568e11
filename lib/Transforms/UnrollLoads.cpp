#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_UNROLLLOADSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// A short loop that only loads and computes, and so waits for memory once in each trip.
bool waitsForLoads(scf::ForOp loop) {
  constexpr size_t maxOps = 48, maxLoads = 2;
  constexpr unsigned maxLoadBytes = 16 << 10;
  size_t loads = 0;
  for (Operation &op : *loop.getBody()) {
    auto load = dyn_cast<LoadOp>(op);
    if (load
            ? load.signals() || getElementBytes(load.getType()) << getIndexBits(load) > maxLoadBytes
            : op.getNumRegions() > 0 || !leavesMemoryAlone(&op))
      return false;
    loads += load && isTile(load) ? 1 : 0;
  }
  return loads > 0 && loads <= maxLoads && loop.getBody()->getOperations().size() <= maxOps &&
         !loop.getUnsignedCmp();
}

/// Both new loops count trips, so that no bound can overflow.
void unroll(scf::ForOp loop) {
  const int64_t factor = llvm::hasSingleElement(loop.getOps<LoadOp>()) ? 8 : 4;
  Builder b(loop);
  const Value start = loop.getLowerBound(), step = loop.getStep(), zero = b.zero(start.getType()),
              one = b.integer(start.getType(), 1);
  const Value last = b.make<arith::DivUIOp>(b.add(b.sub(loop.getUpperBound(), start), -1), step);
  const Value trips = b.select(b.compare(Builder::Predicate::slt, start, loop.getUpperBound()),
                               b.add(last, 1), zero);
  const Value rounds = b.shift(trips, -static_cast<int>(llvm::Log2_64(factor)));

  auto repeat = [&](Value from, Value to, int64_t copies, ValueRange initial) {
    const OpBuilder::InsertionGuard guard(b);
    auto fresh =
        scf::ForOp::create(b, from, to, one, initial, [](auto &&...) {}, /*unsignedCmp=*/true);
    b.setInsertionPointToStart(fresh.getBody());
    SmallVector<Value> variables(fresh.getRegionIterArgs());
    for (int64_t copy : llvm::seq(copies)) {
      IRMapping values;
      values.map(loop.getInductionVar(),
                 b.add(start, b.mul(b.add(b.mul(fresh.getInductionVar(), copies), copy), step)));
      values.map(loop.getRegionIterArgs(), variables);
      for (Operation &op : loop.getBody()->without_terminator())
        b.clone(op, values);
      variables = llvm::map_to_vector(loop.getYieldedValues(),
                                      [&](Value value) { return values.lookupOrDefault(value); });
    }
    scf::YieldOp::create(b, variables);
    return fresh.getResults();
  };
  const ValueRange sofar = repeat(zero, rounds, factor, loop.getInitArgs());
  loop->replaceAllUsesWith(repeat(b.mul(rounds, factor), trips, 1, sofar));
  loop.erase();
}

struct UnrollLoadsPass : impl::UnrollLoadsPassBase<UnrollLoadsPass> {
  void runOnOperation() override {
    getOperation().walk([](scf::ForOp loop) {
      if (waitsForLoads(loop))
        unroll(loop);
    });
  }
};

} // namespace
} // namespace tile::ir
