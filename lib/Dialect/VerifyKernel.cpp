// What the passes may take for granted of a kernel, beyond what each op's verifier checks.
#include "tile/Dialect/KernelAttributes.h"
#include "tile/Dialect/MmaLayouts.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile::ir {
namespace {

bool isSupported(Operation *op) {
  if (isa<TileDialect>(op->getDialect()))
    return !op->getName().stripDialect().starts_with("thread_") && !isa<SharedBaseOp>(op);
  if (isa<arith::ArithDialect>(op->getDialect()))
    return !isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp, arith::ScalingExtFOp,
                arith::ScalingTruncFOp>(op);
  return isa<math::MathDialect>(op->getDialect()) ||
         isa<scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp, func::ReturnOp>(
             op);
}

LogicalResult verifyType(Operation *op, Type type, Layouts layouts, size_t threadBits) {
  if (type.isIndex() || toParameterType(type) ||
      (isa<SharedType>(type) && isa<StashOp, ReceiveOp>(op)))
    return success();
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !toParameterType(tensor.getElementType()))
    return op->emitError() << "a kernel cannot use the type " << type;
  if (!isTileType(type))
    return op->emitError() << type
                           << " is no tile: each dimension must be a power of two, with at most "
                              "2^20 elements in all";
  std::optional<Layout> layout = getLayout(type);
  if (!layout && (layouts == Layouts::Present || tensor.getEncoding()))
    return op->emitError() << type << " has no layout; run tile-assign-layouts first";
  if (layout && layouts == Layouts::Absent)
    return op->emitError()
           << "this pass runs before tile-assign-layouts, but the tile already has a layout";
  if (layout &&
      (layout->threads.size() != threadBits ||
       (imageOf(layout->registers) | imageOf(layout->threads)) + 1 != tensor.getNumElements()))
    return op->emitError() << "the layout of " << type << " does not fit its shape and '"
                           << attr::threads << "'";
  return success();
}

bool hasUnitsLayouts(MmaOp op, size_t threadBits) {
  if (threadBits < (op.isAsync() ? warpgroupBits : laneBits))
    return false;
  const Layout sums = getSumsLayout(op, threadBits);
  return llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
    return !isTile(operand.get()) || getLayout(operand.get().getType()) ==
                                         getMmaOperandLayout(op, operand.getOperandNumber(), sums);
  });
}

/// Only `tile.convert_layout` may move elements between threads or registers.
LogicalResult verifyLayoutsAgree(Operation *op, size_t threadBits) {
  if (auto product = dyn_cast<MmaOp>(op))
    return hasUnitsLayouts(product, threadBits)
               ? success()
               : op->emitError("the layouts are not those that the instructions need");
  if (isa<ConvertLayoutOp, MmaWaitOp>(op) || isa<scf::SCFDialect>(op->getDialect()))
    return success();
  std::optional<Layout> common;
  auto agrees = [&](Type type, const std::optional<BitMap> &map) {
    std::optional<Layout> layout = getLayout(type);
    if (!layout)
      return true;
    if (map)
      layout = layout->project(*map);
    if (!common)
      common = layout;
    return layout == common;
  };
  std::optional<BitMap> operandMap, resultMap;
  if (auto shapeOp = dyn_cast<ShapeOpInterface>(op))
    resultMap = shapeOp.getSourceBits();
  if (auto reduce = dyn_cast<ReduceOp>(op))
    operandMap = reduce.getResultBits();
  if (llvm::all_of(op->getOperandTypes(), [&](Type type) { return agrees(type, operandMap); }) &&
      llvm::all_of(op->getResultTypes(), [&](Type type) { return agrees(type, resultMap); }))
    return success();
  return op->emitError("the layouts of the operands and results do not agree");
}

LogicalResult verifyOp(Operation *op, Layouts layouts, size_t threadBits) {
  if (!op->getDialect() || !isSupported(op))
    return op->emitError() << "a kernel cannot use '" << op->getName() << "'"
                           << (isa<func::CallOp>(op) ? " here; run inline first" : "");
  for (Type type : op->getResultTypes())
    if (failed(verifyType(op, type, layouts, threadBits)))
      return failure();
  if (isa<arith::ConstantOp>(op) && !getUniformConstant(op->getResult(0)))
    return op->emitError("a constant tile must have one value in all its elements");
  return layouts == Layouts::Absent ? success() : verifyLayoutsAgree(op, threadBits);
}

} // namespace

LogicalResult verifyAllocated(func::FuncOp kernel) {
  const WalkResult result = kernel.walk([&](Operation *op) -> WalkResult {
    auto stash = dyn_cast<StashOp>(op);
    const auto channel =
        static_cast<size_t>(isa<ReceiveOp, ReleaseOp>(op)
                                ? cast<IntegerAttr>(*op->getInherentAttr("channel")).getInt() + 1
                                : 0);
    if ((stash && !stash.getOffset()) || channel > getChannelStages(kernel).size())
      return op->emitError(
          "this tile has no place in shared memory; run tile-allocate-shared first");
    return success();
  });
  return failure(result.wasInterrupted());
}

LogicalResult verifyKernel(func::FuncOp kernel, Layouts layouts) {
  if (!kernel.getBody().hasOneBlock())
    return kernel.emitError("a kernel must have a body of one block");
  if (kernel.getNumResults() != 0)
    return kernel.emitError("a kernel cannot return a value");
  for (BlockArgument argument : kernel.getArguments()) {
    std::optional<ParameterType> type = toParameterType(argument.getType());
    if (!type || (!type->isPointer && isFloat(type->dtype) && bitsOf(type->dtype) < 32))
      return emitError(argument.getLoc())
             << "a kernel's parameter must be a pointer, an integer, f32 or f64, but this is "
             << argument.getType();
  }
  if (layouts == Layouts::Present && !kernel->hasAttr(attr::threads))
    return kernel.emitError() << "the kernel has no '" << attr::threads
                              << "'; run tile-assign-layouts first";
  size_t threadBits = llvm::Log2_64(getInteger(kernel, attr::threads, 1));
  return failure(
      kernel.getBody()
          .walk([&](Operation *op) { return WalkResult(verifyOp(op, layouts, threadBits)); })
          .wasInterrupted());
}

} // namespace tile::ir
