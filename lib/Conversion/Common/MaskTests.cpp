// Answers `tile.mask_test` from the ends of a range.
#include "Common/Elements.h"

namespace tile::ir {
namespace {

class RangeTests final : public EndTests {
public:
  using EndTests::EndTests;

  /// With a layout, the test is of the elements that this thread's warp holds.
  void lower(MaskTestOp op, const std::optional<Layout> &layout) {
    Builder b(op);
    warps.clear();
    if (layout && layout->threads.size() > laneBits) {
      warps.assign(layout->threads.begin() + laneBits, layout->threads.end());
      warp = b.shift(b.make<arith::IndexCastUIOp>(b.getI32Type(),
                                                  gpu::ThreadIdOp::create(b, gpu::Dimension::x)),
                     -static_cast<int>(laneBits));
    }
    const uint32_t run = ((1U << getIndexBits(op.getMask())) - 1) & ~imageOf(warps);
    op->replaceAllUsesWith(inColdBranch(b, [&]() -> SmallVector<Value> {
      if (!recomputable.contains(op.getMask()))
        return {b.boolean(!op.getAll())};
      return {op.getAll() ? isAllTrue(b, op.getMask(), 0, run)
                          : mayBeTrue(b, op.getMask(), 0, run)};
    }));
    op.erase();
  }

private:
  Value make(Builder &b, Value tile, uint32_t index) override {
    const std::optional<LinearIndex> linear = getLinearIndex(tile.getDefiningOp());
    return linear && !index && !warps.empty() ? getFirstElement(b, *linear, warp, warps)
                                              : Elements::make(b, tile, index);
  }

  BitMap warps;
  Value warp;
};

bool isMadeInOrder(Value tile) {
  SetVector<Value> parts;
  parts.insert(tile);
  for (size_t next = 0; next < parts.size(); ++next) {
    Operation *op = Value(parts[next]).getDefiningOp();
    if (!op || isa<ShapeOpInterface>(op))
      return false;
    parts.insert_range(llvm::make_filter_range(op->getOperands(), isTile));
  }
  return true;
}

/// The one layout of the branches that a test chooses between, if warps need not agree on the
/// choice.
std::optional<Layout> findWarpLayout(MaskTestOp test, const Recomputable &recomputable) {
  Operation *branch = test;
  while (branch->hasOneUse() && (branch == test || isa<arith::AndIOp, arith::OrIOp>(branch)))
    branch = *branch->user_begin();
  if (!isa<scf::IfOp>(branch) || !llvm::all_of(branch->getResults(), isTile) ||
      !recomputable.contains(test.getMask()) || !isMadeInOrder(test.getMask()))
    return std::nullopt;
  std::optional<Layout> common;
  const WalkResult result = branch->walk([&](Operation *op) {
    if (isa<MaskTestOp>(op))
      return WalkResult::advance();
    if (isa<BarrierOp, ReduceOp, ScanOp, ShapeOpInterface, AtomicOp, AssertOp>(op) ||
        (isa<StoreOp>(op) && !isTile(op->getOperand(0))))
      return WalkResult::interrupt();
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile)) {
      common = common ? common : getLayout(operand.getType());
      if (isa<ConvertLayoutOp>(op) || getLayout(operand.getType()) != common ||
          getIndexBits(operand) != getIndexBits(test.getMask()))
        return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
  return result.wasInterrupted() ? std::nullopt : common;
}

} // namespace

void lowerMaskTests(func::FuncOp kernel) {
  std::optional<RangeTests> tests;
  SmallVector<std::pair<MaskTestOp, std::optional<Layout>>> found;
  kernel.walk([&](MaskTestOp op) {
    if (!tests)
      tests.emplace(kernel);
    found.emplace_back(op, findWarpLayout(op, tests->recomputable));
  });
  for (auto &[op, layout] : found)
    tests->lower(op, layout);
}

} // namespace tile::ir
