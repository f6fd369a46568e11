#include "Llvm.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace tile::ir {

std::unique_ptr<llvm::TargetMachine> createMachine(StringRef name, StringRef processor,
                                                   StringRef features,
                                                   llvm::CodeGenOptLevel level) {
  // Both at once, since LLVM must not learn of a target while another thread looks for one.
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  const llvm::Triple triple(name);
  std::string error;
  llvm::TargetOptions options;
  // In PTX this writes `.rn` on every add and multiply, which keeps the assembler from fusing them.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, processor, features, options, llvm::Reloc::PIC_,
                                llvm::CodeModel::Small, level));
}

std::unique_ptr<llvm::Module> translate(Operation *module, llvm::LLVMContext &context,
                                        const llvm::TargetMachine &machine, const Timer &timer) {
  const Timer::Stage stage{timer, "translate to LLVM"};
  std::unique_ptr<llvm::Module> result =
      translateModuleToLLVMIR(module, context, "kernel", /*disableVerification=*/true);
  if (!result)
    throw Error("cannot translate the kernel to LLVM IR");
  result->setTargetTriple(machine.getTargetTriple());
  result->setDataLayout(machine.createDataLayout());
  return result;
}

void optimize(llvm::Module &module, llvm::TargetMachine &machine, StringRef pipeline,
              const Timer &timer) {
  const Timer::Stage stage{timer, "optimise in LLVM"};
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);
  llvm::ModulePassManager passes;
  check(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

bool isHuge(const llvm::Module &module, size_t manyLoops) {
  constexpr size_t manyInstructions = 50'000;
  return llvm::any_of(module, [&](const llvm::Function &function) {
    llvm::SmallVector<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>> loops;
    if (!function.empty())
      llvm::FindFunctionBackedges(function, loops);
    return loops.size() > manyLoops || function.getInstructionCount() > manyInstructions;
  });
}

std::string generateCode(llvm::Module &module, llvm::TargetMachine &machine,
                         llvm::CodeGenFileType type, const Timer &timer) {
  const Timer::Stage stage{timer, "generate code"};
  // Without a handler, LLVM ends the process on an error.
  std::string errors;
  module.getContext().setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo *info, void *text) {
        llvm::raw_string_ostream stream(*static_cast<std::string *>(text));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        if (info->getSeverity() == llvm::DS_Error)
          info->print(printer);
      },
      &errors);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr, type);
  passes.run(module);
  if (!errors.empty())
    throw Error("LLVM cannot compile the kernel: " + errors);
  return std::string(code);
}

std::string print(const llvm::Module &module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  return text;
}

} // namespace tile::ir
