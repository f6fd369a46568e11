// Upstream's patterns, without the greedy rewrite and the means to roll back that its own pass
// spends half its time on.
#include "Common/Branches.h"
#include "tile/Conversion/Passes.h"
#include "tile/Dialect/KernelAttributes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace tile::ir {

#define GEN_PASS_DEF_GPUTONVVMPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

/// Upstream's pattern would drop these attributes.
void passTensorMapsByValue(LLVM::LLVMFuncOp function) {
  const size_t maps = getTensorMaps(function).size();
  if (!maps)
    return;
  mlir::Builder b(function);
  const unsigned last = function.getNumArguments() - 1;
  function.setArgAttr(
      last, LLVM::LLVMDialect::getByValAttrName(),
      TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), maps * TensorMap::bytes)));
  function.setArgAttr(last, LLVM::LLVMDialect::getAlignAttrName(),
                      b.getI64IntegerAttr(TensorMap::alignment));
  function.setArgAttr(last, NVVM::NVVMDialect::getGridConstantAttrName(), b.getUnitAttr());
}

struct GpuToNvvmPass : impl::GpuToNvvmPassBase<GpuToNvvmPass> {
  void runOnOperation() override {
    lowerToBranches(getOperation());
    LowerToLLVMOptions options(&getContext());
    options.overrideIndexBitwidth(32);
    LLVMTypeConverter types(&getContext(), options);
    configureGpuToNVVMTypeConverter(types);
    RewritePatternSet patterns(&getContext());
    populateGpuToNVVMConversionPatterns(types, patterns);
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);
    LLVMConversionTarget target(getContext());
    target.addLegalDialect<NVVM::NVVMDialect>();
    target.addLegalOp<ModuleOp, gpu::GPUModuleOp>();
    ConversionConfig config;
    config.allowPatternRollback = false;
    config.foldingMode = DialectConversionFoldingMode::Never;
    if (failed(applyFullConversion(getOperation(), target, std::move(patterns), config)))
      return signalPassFailure();
    getOperation().walk(passTensorMapsByValue);
  }
};

} // namespace
} // namespace tile::ir
