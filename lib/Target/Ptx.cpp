#include "tile/Target/Ptx.h"

#include "Llvm.h"
#include "tile/Conversion/Passes.h"
#include "tile/Dialect/Tile.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace tile::ir {

#define GEN_PASS_DEF_EMITPTXPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

/// Every CUDA 12 driver reads PTX 8.0. The fp8 conversions of sm_89 need 8.1.
StringRef getPtxFeature(unsigned arch) { return getPtxArch(arch) == 89 ? "+ptx81" : "+ptx80"; }

std::string getChip(Operation *module, unsigned arch) {
  return "sm_" + std::to_string(getPtxArch(arch)) + (needsOwnArch(module) ? "a" : "");
}

std::unique_ptr<llvm::TargetMachine> makeMachine(Operation *module, unsigned arch) {
  return createMachine("nvptx64-nvidia-cuda", getChip(module, arch), getPtxFeature(arch),
                       llvm::CodeGenOptLevel::Less);
}

std::unique_ptr<llvm::Module> makeModule(Operation *module, llvm::LLVMContext &context,
                                         llvm::TargetMachine &machine, const Timer &timer) {
  std::unique_ptr<llvm::Module> result = translate(module, context, machine, timer);
  const std::string inlining = timer.time("link libdevice", [&] { return linkLibdevice(*result); })
                                   ? "nvvm-reflect,always-inline,globaldce,function(sroa),"
                                   : "";
  optimize(*result, machine,
           inlining + "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)",
           timer);
  return result;
}

struct EmitPtxPass : impl::EmitPtxPassBase<EmitPtxPass> {
  using Base::Base;

  void runOnOperation() override {
    const WalkResult early = getOperation().walk([](FunctionOpInterface function) -> WalkResult {
      if (isa<LLVM::LLVMFuncOp>(function))
        return success();
      return function.emitError(
          "this pass works on the LLVM dialect; run tile-to-gpu and tile-gpu-to-nvvm first");
    });
    if (early.wasInterrupted())
      return signalPassFailure();
    for (gpu::GPUModuleOp module : llvm::to_vector(getOperation().getOps<gpu::GPUModuleOp>())) {
      try {
        OpBuilder b(module);
        const StringAttr ptx = b.getStringAttr(emitPtx(module, arch));
        const auto target = NVVM::NVVMTargetAttr::get(&getContext(), 2, "nvptx64-nvidia-cuda",
                                                      getChip(module, arch), getPtxFeature(arch));
        gpu::BinaryOp::create(
            b, module.getLoc(), module.getName(), nullptr,
            gpu::ObjectAttr::get(target, gpu::CompilationTarget::Assembly, ptx, nullptr, nullptr));
        module.erase();
      } catch (const Error &error) {
        module.emitError(error.what());
        return signalPassFailure();
      }
    }
  }
};

} // namespace

unsigned getPtxArch(unsigned arch) {
  for (unsigned known : {90, 89, 86, 80})
    if (arch >= known)
      return known;
  throw Error("Tile needs sm_80 or later, but the target is sm_" + std::to_string(arch));
}

bool needsOwnArch(Operation *module) { return containsOp<NVVM::WgmmaGroupSyncAlignedOp>(module); }

std::string emitPtx(Operation *module, unsigned arch, const Timer &timer) {
  timer.time("add line information", [&] { addLineInfo(module); });
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  const std::unique_ptr<llvm::TargetMachine> machine = makeMachine(module, arch);
  const std::unique_ptr<llvm::Module> code = makeModule(module, context, *machine, timer);
  // The assembler optimises again anyway.
  if (isHuge(*code, /*manyLoops=*/64))
    machine->setOptLevel(llvm::CodeGenOptLevel::None);
  return generateCode(*code, *machine, llvm::CodeGenFileType::AssemblyFile, timer);
}

std::string emitGpuLlvm(Operation *module, unsigned arch) {
  llvm::LLVMContext context;
  return print(*makeModule(module, context, *makeMachine(module, arch), {}));
}

} // namespace tile::ir
