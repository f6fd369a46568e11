#include "tile/Compiler/Pipelines.h"

#include "tile/Conversion/Passes.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

namespace tile::ir {

void buildInlinePipeline(OpPassManager &module) {
  module.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  module.addPass(createSymbolDCEPass());
}

void buildOptimizePipeline(OpPassManager &module) {
  OpPassManager &kernel = module.nest<func::FuncOp>();
  kernel.addPass(createSimplifyPass()); // First, so that only scalars are carried and widened.
  kernel.addPass(createWidenOffsetsPass());
  kernel.addPass(createContractPass()); // Before any target's choices, so that all round alike.
}

static void addChunking(OpPassManager &kernel, bool forCpu) {
  kernel.addPass(createStripMinePass({.forCpu = forCpu}));
  kernel.addPass(createVersionChunksPass());
  kernel.addPass(createSimplifyPass()); // Folds the masks, and makes equal addresses one value.
}

void buildLayoutPipeline(OpPassManager &module, unsigned arch) {
  OpPassManager &whole = module.nest<func::FuncOp>();
  whole.addPass(createRotateRowsPass());
  addChunking(whole, /*forCpu=*/false);
  whole.addPass(createPlanDotsPass({.arch = arch}));
  module.addPass(createStreamLoadsPass());
  OpPassManager &kernel = module.nest<func::FuncOp>(); // Loaders too.
  kernel.addPass(createUnrollLoadsPass());
  kernel.addPass(createAssignLayoutsPass());
  kernel.addPass(createMergeReductionsPass()); // Behind the layouts, so that it forces none.
  kernel.addPass(createAllocateSharedPass());  // Conversions of layouts need room too.
  kernel.addPass(createPlaceWaitsPass());
  kernel.addPass(createPlaceBarriersPass());
  kernel.addPass(createTakeTurnsPass());
}

void buildGpuPipeline(OpPassManager &module, unsigned arch) {
  buildLayoutPipeline(module, arch);
  module.addPass(createDistributePass());
}

void buildCpuPipeline(OpPassManager &module, unsigned level) {
  OpPassManager &kernel = module.nest<func::FuncOp>();
  kernel.addPass(createStageDotsPass());
  addChunking(kernel, /*forCpu=*/true);
  module.addPass(createVectorizePass({.cpuLevel = level}));
  module.addPass(createExpandArithmeticPass({.cpuLevel = level}));
  module.addPass(createHostToLlvmPass());
}

void buildNvvmPipeline(OpPassManager &module, unsigned arch) {
  module.addPass(createExpandArithmeticPass({.arch = arch}));
  module.addPass(createThreadsToNvvmPass({.arch = arch}));
  module.addPass(createGpuToNvvmPass());
}

void buildSimPipeline(OpPassManager &module) {
  module.addPass(createThreadsToSimPass());
  module.addPass(createExpandArithmeticPass());
  module.addPass(createHostToLlvmPass());
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<TileDialect, cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
                  LLVM::LLVMDialect, math::MathDialect, NVVM::NVVMDialect, scf::SCFDialect,
                  vector::VectorDialect>();
  func::registerInlinerExtension(registry);
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

namespace {

struct ArchOption : PassPipelineOptions<ArchOption> {
  Option<unsigned> arch{*this, "arch", llvm::cl::desc("The compute capability times ten"),
                        llvm::cl::init(90)};
};

void buildFrontPipeline(OpPassManager &module) {
  buildInlinePipeline(module);
  buildOptimizePipeline(module);
}

void buildToGpuPipeline(OpPassManager &module, const ArchOption &options) {
  buildFrontPipeline(module);
  buildGpuPipeline(module, options.arch);
}

} // namespace

void registerPassesAndPipelines() {
  registerTransformsPasses();
  registerConversionPasses();
  registerCanonicalizer();
  registerCSE();
  registerInliner();
  registerSymbolDCE();
  registerPass([] { return createSCFToControlFlowPass(); });
  registerPass([] { return createConvertGpuOpsToNVVMOps(); });
  registerPass([] { return createReconcileUnrealizedCastsPass(); });

  PassPipelineRegistration<>("tile-optimize", "Tile IR to optimised tile IR", buildFrontPipeline);
  PassPipelineRegistration<ArchOption>("tile-to-gpu", "Tile IR to per-thread IR in a gpu.module",
                                       buildToGpuPipeline);
  PassPipelineRegistration<ArchOption>("tile-gpu-to-nvvm", "Per-thread IR to the NVVM dialect",
                                       [](OpPassManager &module, const ArchOption &options) {
                                         buildNvvmPipeline(module, options.arch);
                                       });
  PassPipelineRegistration<>(
      "tile-gpu-to-sim", "Per-thread IR to the LLVM dialect, for the simulator", buildSimPipeline);
  PassPipelineRegistration<ArchOption>("tile-to-ptx", "Tile IR to a gpu.binary with PTX",
                                       [](OpPassManager &module, const ArchOption &options) {
                                         buildToGpuPipeline(module, options);
                                         buildNvvmPipeline(module, options.arch);
                                         module.addPass(createEmitPtxPass({.arch = options.arch}));
                                       });
  PassPipelineRegistration<>("tile-to-cpu", "Tile IR to the LLVM dialect, for the CPU",
                             [](OpPassManager &module) {
                               buildFrontPipeline(module);
                               buildCpuPipeline(module);
                             });
}

} // namespace tile::ir
