#include "Common/Branches.h"
#include "Common/Host.h"
#include "Common/Registers.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"

namespace tile::ir {

#define GEN_PASS_DEF_HOSTTOLLVMPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

void lowerPrintf(gpu::PrintfOp op, ModuleOp module, unsigned number) {
  Builder b(op);
  const Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>("printf");
  if (!function) {
    Builder atTop(&module.front());
    function = LLVM::LLVMFuncOp::create(
        atTop, "printf", LLVM::LLVMFunctionType::get(b.getI32Type(), pointer, /*isVarArg=*/true));
  }
  SmallVector<Value> operands = {
      LLVM::createGlobalString(b.getLoc(), b, "format." + std::to_string(number),
                               op.getFormat().str() + '\0', LLVM::Linkage::Internal)};
  llvm::append_range(operands, op.getArgs());
  LLVM::CallOp::create(b, function, operands);
  op.erase();
}

void lowerFail(ThreadFailOp op, SiteTable &sites) {
  Builder b(op);
  SmallVector<Value> operands = op->getOperands();
  operands.front() = b.i32(sites.add(op.getLoc(), op.getMessage()) + 1);
  callExternal(b, op.getDetails().empty() ? "tile_fail_assertion" : "tile_report_access", nullptr,
               operands);
  op.erase();
}

LogicalResult lowerRuntimeCalls(ModuleOp module) {
  SiteTable sites(module);
  unsigned formats = 0;
  return failure(module
                     .walk([&](Operation *op) -> WalkResult {
                       if (isa<LLVM::InlineAsmOp>(op))
                         return op->emitError("inline PTX runs only on the cuda device");
                       if (auto print = dyn_cast<gpu::PrintfOp>(op)) {
                         lowerPrintf(print, module, formats++);
                       } else if (auto fail = dyn_cast<ThreadFailOp>(op)) {
                         lowerFail(fail, sites);
                       }
                       return success();
                     })
                     .wasInterrupted());
}

struct HostToLlvmPass : impl::HostToLlvmPassBase<HostToLlvmPass> {
  void runOnOperation() override {
    lowerToBranches(getOperation());
    const LLVMTypeConverter types(&getContext());
    RewritePatternSet patterns(&getContext());
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);
    populateFuncToLLVMConversionPatterns(types, patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);
    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    if (failed(lowerRuntimeCalls(getOperation())) ||
        failed(applyFullConversion(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
} // namespace tile::ir
