#include "ProgramSize.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Dialect/Builder.h"
#include "tile/Transforms/Passes.h"

namespace tile::ir {

#define GEN_PASS_DEF_ROTATEROWSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// The one `tile.arange` of the largest tiles, if nothing else tells their elements apart.
ArangeOp findOnlyIndex(func::FuncOp kernel, unsigned bits) {
  ArangeOp found;
  const WalkResult result = kernel.walk([&](Operation *op) {
    if (llvm::none_of(llvm::concat<Value>(op->getResults(), op->getOperands()),
                      [&](Value value) { return getIndexBits(value) == bits; }))
      return WalkResult::advance();
    if (auto index = dyn_cast<ArangeOp>(op))
      return WalkResult(success(!std::exchange(found, index) && index.getStart() == 0 &&
                                index->getParentOp() == kernel));
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      const bool picks = llvm::any_of(reduce.getBody()->getTerminator()->getOperands(),
                                      llvm::IsaPred<BlockArgument>);
      return WalkResult(success(!picks && !isTile(reduce.getResult(0))));
    }
    auto hint = dyn_cast<HintOp>(op);
    return WalkResult(success((op->hasTrait<OpTrait::Elementwise>() &&
                               !(hint && (hint.getMultipleOf() || hint.getContiguous()))) ||
                              isa<arith::ConstantOp, SplatOp, LoadOp, StoreOp, ReportOp, scf::ForOp,
                                  scf::IfOp, scf::YieldOp>(op)));
  });
  return result.wasInterrupted() ? nullptr : found;
}

/// The scalars that an access adds to `index`, the pointer first; empty if it does anything else.
SmallVector<Value> getRowStart(AccessOpInterface access, Value index) {
  SmallVector<Value> scalars;
  unsigned indexTerms = 0;
  for (Value term : getTerms(access.getPointer())) {
    auto extension = term.getDefiningOp<arith::ExtSIOp>();
    if (term == index || (extension && extension.getIn() == index))
      ++indexTerms;
    else if (isTile(term))
      return {};
    else
      scalars.insert(isa<PointerType>(term.getType()) ? scalars.begin() : scalars.end(), term);
  }
  return indexTerms == 1 ? scalars : SmallVector<Value>();
}

/// Computes `value` again at `b`. Null if it needs more than the arguments and the program's
/// number.
Value recompute(Builder &b, Value value, IRMapping &copies) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return isa<func::FuncOp>(value.getParentBlock()->getParentOp()) ? value : nullptr;
  if (!copies.contains(value)) {
    if (op->getNumRegions() > 0 || !isMemoryEffectFree(op) ||
        !llvm::all_of(op->getOperands(),
                      [&](Value operand) { return recompute(b, operand, copies); }))
      return nullptr;
    b.clone(*op, copies);
  }
  return copies.lookup(value);
}

/// How many elements a row has before the first multiple of `length`, or null.
Value countHead(Builder &b, ArrayRef<Value> start, unsigned length, const IndexAnalysis &indices) {
  IRMapping copies;
  const Value base = recompute(b, start.front(), copies);
  if (!base)
    return nullptr;
  const unsigned bytes = getPointeeBytes(base);
  Value position = b.shift(b.resize(b.make<PtrCastOp>(b.getI64Type(), base), 32, false),
                           -static_cast<int>(llvm::Log2_32(bytes)));
  for (Value term : start.drop_front()) {
    if (indices.get(term).zeros >= llvm::Log2_32(length))
      continue;
    const Value copy = recompute(b, term, copies);
    if (!copy)
      return nullptr;
    position = b.add(position, b.resize(copy, 32, true));
  }
  return b.bitAnd(b.sub(b.i32(0), position), length - 1);
}

bool isWidened(Operation *user) { return isa<arith::ExtSIOp>(user); }

void rotate(func::FuncOp kernel, ArangeOp index) {
  const IndexAnalysis indices(kernel);
  unsigned length = widestAccess;
  SmallVector<AccessOpInterface> accesses;
  kernel.walk([&](AccessOpInterface access) {
    if (!access.signals() && !getRowStart(access, index).empty()) {
      accesses.push_back(access);
      length = std::min(length, widestAccess / getPointeeBytes(access.getPointer()));
    }
  });
  // What is aligned now, such as a vector of weights, will not be afterwards. That and the slow
  // ends of each row outweigh the gain beyond two loads.
  constexpr ptrdiff_t maxLoads = 2;
  if (llvm::count_if(accesses, [](AccessOpInterface access) { return !access.writes(); }) >
      maxLoads)
    return;
  llvm::erase_if(accesses, [&](AccessOpInterface access) {
    return 1U << indices.getVectorBits(access) >= length;
  });
  // Scalar accesses of 4 bytes already reach the memory limit.
  if (accesses.empty() || length <= widestAccess / 4)
    return;

  // An extension of the rotated index would need a guard, so a wide index is rotated by itself.
  const auto widened = llvm::to_vector(llvm::make_filter_range(index->getUsers(), isWidened));
  Operation *last = index;
  for (Operation *user : widened)
    user->moveAfter(std::exchange(last, user));
  Builder b(last->getNextNode());
  const Value head = countHead(b, getRowStart(accesses.back(), index), length, indices);
  if (!head)
    return;
  auto rotateCopy = [&](Value plain) {
    const Type type = plain.getType();
    auto moved = arith::AddIOp::create(
        b, plain, b.splatLike(type, b.resize(head, getElementBits(type), false)));
    auto rotated = arith::AndIOp::create(b, moved, b.integer(type, index.getEnd() - 1));
    setInteger(rotated, attr::rotated, length);
    plain.replaceUsesWithIf(rotated, [&](OpOperand &use) {
      return use.getOwner() != moved && !(plain == index && isWidened(use.getOwner()));
    });
  };
  for (Operation *user : widened)
    rotateCopy(user->getResult(0));
  rotateCopy(index);
  setInteger(kernel, attr::rotated, length);
  for (Operation *access : accesses)
    setInteger(access, attr::rotated, length);
}

struct RotateRowsPass : impl::RotateRowsPassBase<RotateRowsPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    const unsigned bits = getLargestIndexBits(kernel);
    if (bits <= chooseGpuChunk(kernel).bits)
      return markAllAnalysesPreserved();
    if (failed(verifyKernel(kernel, Layouts::Absent)))
      return signalPassFailure();
    if (const ArangeOp index = findOnlyIndex(kernel, bits))
      rotate(kernel, index);
  }
};

} // namespace
} // namespace tile::ir
