// The steps that all targets take through LLVM.
#pragma once

#include "tile/Runtime/Error.h"
#include "tile/Support/Mlir.h"
#include "tile/Support/Timer.h"

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace tile::ir {

inline void check(llvm::Error error) {
  if (error)
    throw Error(llvm::toString(std::move(error)));
}

template <typename T> T check(llvm::Expected<T> value) {
  check(value.takeError());
  return std::forward<T>(*value);
}

/// `name` is a target triple. The code is position independent, and no multiply and add are fused.
std::unique_ptr<llvm::TargetMachine> createMachine(StringRef name, StringRef processor,
                                                   StringRef features, llvm::CodeGenOptLevel level);

std::unique_ptr<llvm::Module> translate(Operation *module, llvm::LLVMContext &context,
                                        const llvm::TargetMachine &machine, const Timer &timer);
void optimize(llvm::Module &module, llvm::TargetMachine &machine, StringRef pipeline,
              const Timer &timer);
/// Whether LLVM's loop and machine passes would take far more than linear time.
bool isHuge(const llvm::Module &module, size_t manyLoops);
/// Assembly text or an object file.
std::string generateCode(llvm::Module &module, llvm::TargetMachine &machine,
                         llvm::CodeGenFileType type, const Timer &timer);
std::string print(const llvm::Module &module);

/// Turns the locations in a `gpu.module` into the form that LLVM writes line tables from.
void addLineInfo(Operation *module);
/// Adds the definitions of the libdevice functions that `module` declares. False if there are none.
bool linkLibdevice(llvm::Module &module);

} // namespace tile::ir
