#include "tile/Analysis/KernelSummary.h"

#include "tile/Analysis/Carried.h"
#include "tile/Analysis/Dependence.h"
#include "tile/Dialect/KernelAttributes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile::ir {
namespace {

/// The values whose divisibility carries over to `value`.
SmallVector<Value> getAddressInputs(Value value) {
  if (std::optional<Carried> variable = Carried::of(value))
    return llvm::map_to_vector(variable->sources(),
                               [](OpOperand *source) { return source->get(); });
  if (auto loop = scf::getForInductionVarOwner(value))
    return {loop.getLowerBound(), loop.getStep()};
  Operation *op = value.getDefiningOp();
  if (isa_and_present<WhereOp, arith::SelectOp>(op))
    return op->getOperands().drop_front();
  if (isa_and_present<arith::ShLIOp>(op))
    return {op->getOperand(0)};
  if (isa_and_present<AddPtrOp, PtrCastOp, SplatOp, HintOp, ShapeOpInterface, arith::AddIOp,
                      arith::SubIOp, arith::MulIOp, arith::RemSIOp, arith::RemUIOp, arith::ExtSIOp,
                      arith::ExtUIOp, arith::TruncIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return op->getOperands();
  return {};
}

/// The scalar that a tile repeats, behind any casts.
Value getRepeatedScalar(Value value) {
  while (isa_and_present<SplatOp, HintOp, ShapeOpInterface, arith::ExtSIOp, arith::ExtUIOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return isTile(value) ? nullptr : value;
}

uint64_t estimateWork(Block &block) {
  constexpr uint64_t mathCost = 8;
  uint64_t work = 0;
  for (Operation &op : block) {
    uint64_t trips = 1;
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
      trips =
          loop.getStaticTripCount().value_or(APInt(64, unknownWork)).getLimitedValue(unknownWork);
    if (isControlFlow(&op)) {
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          work = llvm::SaturatingMultiplyAdd(trips, estimateWork(inner), work);
    } else if (auto dot = dyn_cast<DotOp>(op)) {
      work += getShape(dot.getA().getType()).back() << getIndexBits(dot);
    } else if (isa<AccessOpInterface>(op) || llvm::any_of(op.getOperandTypes(), [](Type type) {
                 return isa<FloatType>(getElementTypeOrSelf(type));
               })) {
      work += (isa<MathOp>(op) || isa<math::MathDialect>(op.getDialect()) ? mathCost : 1)
              << getIndexBits(op.getOperand(0));
    }
    work = std::min(work, unknownWork);
  }
  return work;
}

} // namespace

unsigned getLargestIndexBits(func::FuncOp kernel) {
  unsigned bits = 0;
  kernel.walk([&](Operation *op) {
    for (Value result : op->getResults())
      bits = std::max(bits, getIndexBits(result));
  });
  return bits;
}

std::vector<ArgumentUse> findArgumentUses(func::FuncOp kernel) {
  std::vector<ArgumentUse> uses(kernel.getNumArguments());
  auto useOf = [&](Value value) {
    auto argument = dyn_cast_if_present<BlockArgument>(value);
    return argument && argument.getOwner() == &kernel.front() ? &uses[argument.getArgNumber()]
                                                              : nullptr;
  };

  // Each value with the multiple of it that would align the accesses that it feeds.
  SmallVector<std::pair<Value, unsigned>> pending;
  kernel.walk([&](AccessOpInterface access) {
    if (getIndexBits(access.getPointer()) > 0)
      pending.emplace_back(access.getPointer(), widestAccess);
    if (!access.writes())
      return;
    for (Value buffer : findBuffers(access.getPointer()))
      if (ArgumentUse *use = useOf(buffer))
        use->isWritten = true;
  });

  DenseMap<Value, unsigned> wanted;
  while (!pending.empty()) {
    auto [value, multiple] = pending.pop_back_val();
    if (wanted[value] >= multiple)
      continue;
    wanted[value] = multiple;
    if (ArgumentUse *use = useOf(value))
      use->usefulMultiple = multiple;
    if (auto product = value.getDefiningOp<arith::MulIOp>(); product && isTile(product))
      for (Value factor : product->getOperands())
        if (ArgumentUse *use = useOf(getRepeatedScalar(factor)))
          use->isStride = true;

    for (Value input : getAddressInputs(value)) {
      unsigned needed = multiple;
      if (auto add = value.getDefiningOp<AddPtrOp>(); add && input == add.getOffset())
        needed = widestAccess / getPointeeBytes(add);
      if (auto product = value.getDefiningOp<arith::MulIOp>())
        if (std::optional<int64_t> factor = getConstantInteger(product.getRhs()))
          needed >>= std::min(llvm::countr_zero(static_cast<uint64_t>(*factor)), 31);
      pending.emplace_back(input, needed);
    }
  }

  const unsigned bits = getLargestIndexBits(kernel);
  if (bits > alwaysWholeBits && containsOp<ReduceOp, ScanOp>(kernel) && !containsOp<DotOp>(kernel))
    for (auto [use, type] : llvm::zip(uses, kernel.getArgumentTypes()))
      if (use.usefulMultiple > 1 && isa<IntegerType>(type))
        use.tileLength = 1U << bits;
  return uses;
}

LaunchDescriptor describeKernel(func::FuncOp kernel) {
  LaunchDescriptor descriptor;
  descriptor.entry = kernel.getName();
  uint32_t offset = 0;
  if (const auto extents = kernel->getAttrOfType<DenseI32ArrayAttr>(attr::extents))
    llvm::append_range(descriptor.extents, extents.asArrayRef());
  for (unsigned i : llvm::seq<unsigned>(kernel.getNumArguments() - descriptor.extents.size())) {
    const ParameterType type = getArgumentType(kernel, i);
    offset = llvm::alignTo(offset, type.bytes());
    descriptor.parameters.push_back({getArgumentName(kernel, i), type, offset});
    offset += type.bytes();
  }
  descriptor.hiddenOffset = llvm::alignTo(offset, alignof(HiddenArguments)) +
                            descriptor.extents.size() * sizeof(uint64_t);
  descriptor.work = estimateWork(kernel.front());
  kernel.walk([&](Operation *op) {
    descriptor.hasAssertions |= isa<AssertOp, ReportOp>(op);
    if (auto access = dyn_cast<AccessOpInterface>(op)) {
      descriptor.waits |= access.signals() && op->getParentOfType<scf::WhileOp>();
      descriptor.makesPointers |= llvm::is_contained(findBuffers(access.getPointer()), nullptr);
    }
  });
  return descriptor;
}

} // namespace tile::ir
