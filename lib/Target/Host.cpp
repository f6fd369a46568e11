#include "tile/Target/Host.h"

#include "Llvm.h"
#include "tile/Runtime/Signature.h"

#include "llvm/IR/Constants.h"
#include "llvm/TargetParser/Host.h"

namespace tile::ir {
namespace {

std::unique_ptr<llvm::TargetMachine> makeMachine(unsigned level) {
  return createMachine("x86_64-unknown-linux-gnu", toString(Target{DeviceKind::Cpu, level}), "",
                       llvm::CodeGenOptLevel::Default);
}

/// The code generator's time grows with the square of a block's length. It joins blocks again
/// unless their address is taken.
void splitLongBlocks(llvm::Function &function) {
  constexpr size_t maxLength = 1000;
  SmallVector<llvm::Instruction *> cuts;
  for (llvm::BasicBlock &block : function)
    for (auto [number, instruction] :
         llvm::enumerate(llvm::make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end())))
      if (number % maxLength == maxLength - 1)
        cuts.push_back(&instruction);
  for (llvm::Instruction *cut : llvm::reverse(cuts))
    llvm::BlockAddress::get(cut->getParent()->splitBasicBlock(cut));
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
  // The code is vectorised already; what is left is to clean up and to hoist out of its loops.
  StringRef pipeline = "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
                       "loop-mssa(loop-rotate,licm),early-cse,simplifycfg,sink)";
  if (isHuge(*result, /*manyLoops=*/256)) {
    machine.setOptLevel(llvm::CodeGenOptLevel::None);
    pipeline = "function(early-cse)";
  }
  optimize(*result, machine, pipeline, timer);
  llvm::for_each(*result, splitLongBlocks);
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
