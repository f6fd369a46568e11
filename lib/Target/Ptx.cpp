#include "tile/Target/Ptx.h"

#include "Llvm.h"
#include "tile/Conversion/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace tile::ir {

#define GEN_PASS_DEF_EMITPTXPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

std::unique_ptr<llvm::TargetMachine> makeMachine(unsigned arch) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  llvm::TargetOptions options;
  // This writes `.rn` on every add and multiply, which keeps the assembler from fusing them.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // Every CUDA 12 driver reads PTX 8.0. The fp8 conversions of sm_89 need 8.1.
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, "sm_" + std::to_string(getPtxArch(arch)),
                                arch == 89 ? "+ptx81" : "+ptx80", options, std::nullopt,
                                std::nullopt, llvm::CodeGenOptLevel::Less));
}

std::unique_ptr<llvm::Module> makeModule(Operation *module, llvm::LLVMContext &context,
                                         llvm::TargetMachine &machine) {
  std::unique_ptr<llvm::Module> result = translate(module, context, machine);
  const std::string inlining =
      linkLibdevice(*result) ? "nvvm-reflect,always-inline,globaldce,function(sroa)," : "";
  optimize(*result, machine,
           inlining + "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg)");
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
        const auto target =
            NVVM::NVVMTargetAttr::get(&getContext(), 2, "nvptx64-nvidia-cuda",
                                      "sm_" + std::to_string(getPtxArch(arch)), "+ptx80");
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

std::string emitPtx(Operation *module, unsigned arch) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  const std::unique_ptr<llvm::TargetMachine> machine = makeMachine(arch);
  return generateCode(*makeModule(module, context, *machine), *machine,
                      llvm::CodeGenFileType::AssemblyFile);
}

std::string emitGpuLlvm(Operation *module, unsigned arch) {
  llvm::LLVMContext context;
  return print(*makeModule(module, context, *makeMachine(arch)));
}

} // namespace tile::ir
