#include "ProgramSize.h"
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

/// Whether each trip moves on by a stride that is not known. Such loops go down columns and tend to
/// be long, while a row is often done in a few trips.
bool hasUnknownStride(scf::ForOp loop) {
  DenseSet<Value> moving = {loop.getInductionVar()};
  for (Operation &op : *loop.getBody()) {
    auto moves = [&](Value value) { return moving.contains(value); };
    if (llvm::any_of(op.getOperands(), moves) && !isa<LoadOp>(op))
      moving.insert_range(op.getResults());
    const bool scales = isa<arith::MulIOp>(op) && moves(op.getResult(0)),
               advances = isa<AddPtrOp, arith::AddIOp>(op) && !isTile(op.getResult(0)) &&
                          llvm::is_contained(loop.getRegionIterArgs(), op.getOperand(0));
    if ((scales || advances) && !getConstantInteger(op.getOperand(1)))
      return true;
  }
  return false;
}

/// The trips whose tiles a thread can hold at once, beside what the loop carries. A loop with fewer
/// trips than that pays for the registers and gains nothing.
int64_t chooseFactor(scf::ForOp loop, unsigned threadBits) {
  auto countWords = [&](Value value) {
    return (getElementBytes(value.getType()) > 4 ? 2 : 1) << getIndexBits(value) >> threadBits;
  };
  // Half of a thread's registers, of which a multiprocessor has 2^16.
  const int budget = 1 << std::min(maxRegisterBits, 15 - threadBits);
  int loaded = 0, carried = 0, largest = 1;
  for (LoadOp load : loop.getOps<LoadOp>())
    loaded += countWords(load);
  for (Value variable : loop.getResults()) {
    carried += countWords(variable);
    largest = std::max(largest, countWords(variable));
  }
  const int room = std::max(budget - (carried - largest), 0);
  return llvm::bit_floor<unsigned>(
      std::min(hasUnknownStride(loop) ? 8 : 4, room / std::max(loaded, largest)));
}

/// Both new loops count trips, so that no bound can overflow.
void unroll(scf::ForOp loop, int64_t factor) {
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
    func::FuncOp kernel = getOperation();
    std::optional<unsigned> threadBits;
    kernel.walk([&](scf::ForOp loop) {
      if (!waitsForLoads(loop))
        return;
      if (!threadBits)
        threadBits = chooseThreadBits(kernel, /*vectorBits=*/2);
      if (const int64_t factor = chooseFactor(loop, *threadBits); factor > 1)
        unroll(loop, factor);
    });
  }
};

} // namespace
} // namespace tile::ir
