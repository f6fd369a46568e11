#include "tile/Target/Host.h"

#include "Llvm.h"
#include "tile/Runtime/Signature.h"

#include "llvm/TargetParser/Host.h"

namespace tile::ir {
namespace {

std::unique_ptr<llvm::TargetMachine> makeMachine(unsigned level) {
  return createMachine("x86_64-unknown-linux-gnu", toString(Target{DeviceKind::Cpu, level}), "",
                       llvm::CodeGenOptLevel::Default);
}

std::unique_ptr<llvm::Module> makeModule(Operation *module, llvm::LLVMContext &context,
                                         llvm::TargetMachine &machine, unsigned level,
                                         const Timer &timer) {
  std::unique_ptr<llvm::Module> result = translate(module, context, machine, timer);
  for (llvm::Function &function : *result) {
    function.setDoesNotThrow();
    function.addFnAttr("prefer-vector-width", "512");
    // This changes the schedule, and never which instructions may be used.
    if (level == hostCpuLevel())
      function.addFnAttr("tune-cpu", llvm::sys::getHostCPUName());
  }
  if (isHuge(*result, /*manyLoops=*/256)) {
    machine.setOptLevel(llvm::CodeGenOptLevel::None);
    optimize(*result, machine, "function(early-cse)", timer);
    return result;
  }
  // The code is vectorised already; what is left is to clean up and to hoist out of its loops.
  optimize(*result, machine,
           "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,"
           "licm),early-cse,simplifycfg,sink)",
           timer);
  return result;
}

} // namespace

std::string emitHostObject(Operation *module, unsigned level, const Timer &timer) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  const std::unique_ptr<llvm::TargetMachine> machine = makeMachine(level);
  return generateCode(*makeModule(module, context, *machine, level, timer), *machine,
                      llvm::CodeGenFileType::ObjectFile, timer);
}

std::string emitHostLlvm(Operation *module, unsigned level) {
  llvm::LLVMContext context;
  return print(*makeModule(module, context, *makeMachine(level), level, {}));
}

} // namespace tile::ir
