#include "tile/Target/Host.h"

#include "Llvm.h"
#include "tile/Dialect/MathTable.h"
#include "tile/Runtime/HostCalls.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"

#include <atomic>

namespace tile::ir {
namespace {

namespace orc = llvm::orc;

class Jit {
public:
  /// Never destroyed, so that kernels in the host's static objects may outlive ours.
  static Jit &get() {
    static Jit &jit = *new Jit;
    return jit;
  }

  std::unique_ptr<llvm::TargetMachine> makeMachine() const {
    return check(orc::JITTargetMachineBuilder(host).createTargetMachine());
  }

  std::shared_ptr<void> load(StringRef object, StringRef entry) {
    orc::ExecutionSession &session = jit->getExecutionSession();
    orc::JITDylib &library = session.createBareJITDylib("kernel" + std::to_string(loaded++));
    const std::shared_ptr<orc::JITDylib> owner(&library, [&session](orc::JITDylib *done) {
      llvm::consumeError(session.removeJITDylib(*done));
    });
    library.addToLinkOrder(jit->getMainJITDylib());
    library.addToLinkOrder(jit->defaultLinkOrder());
    check(jit->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    return {owner, check(jit->lookup(library, entry)).toPtr<void *>()};
  }

private:
  Jit()
      : host(describeHost()), jit(check(orc::LLJITBuilder()
                                            .setJITTargetMachineBuilder(host)
                                            .setPlatformSetUp(orc::setUpInactivePlatform)
                                            .create())) {
    orc::SymbolMap symbols;
    auto define = [&](StringRef name, const auto *function) {
      symbols[jit->mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                             llvm::JITSymbolFlags::Exported};
    };
    define("tile_fail_assertion", reinterpret_cast<const void *>(&host::failAssertion));
    define("tile_sim_access", reinterpret_cast<const void *>(&host::simAccess));
    define("tile_sim_barrier", reinterpret_cast<const void *>(&host::simBarrier));
    define("tile_sim_shuffle", reinterpret_cast<const void *>(&host::simShuffle));
    for (const MathFunction &function : getMathTable())
      if (function.hostFunction)
        define(function.getHostSymbol(), function.hostFunction);
    check(jit->getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols))));
    if (host.getTargetTriple().isX86())
      jit->getMainJITDylib().addGenerator(
          check(orc::DynamicLibrarySearchGenerator::Load("libmvec.so.1", '\0')));
  }

  static orc::JITTargetMachineBuilder describeHost() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    orc::JITTargetMachineBuilder builder = check(orc::JITTargetMachineBuilder::detectHost());
    builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
    return builder;
  }

  const orc::JITTargetMachineBuilder host;
  const std::unique_ptr<orc::LLJIT> jit;
  std::atomic<uint64_t> loaded = 0;
};

std::unique_ptr<llvm::Module> makeModule(Operation *module, llvm::LLVMContext &context,
                                         llvm::TargetMachine &machine) {
  std::unique_ptr<llvm::Module> result = translate(module, context, machine);
  for (llvm::Function &function : *result) {
    function.setDoesNotThrow();
    function.addFnAttr("prefer-vector-width", "512");
  }
  // The code is vectorised already; what is left is to clean up and to hoist out of its loops.
  optimize(*result, machine,
           "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,"
           "licm),early-cse,simplifycfg,sink)");
  return result;
}

} // namespace

std::shared_ptr<void> compileForHost(Operation *module, StringRef entry) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  const std::unique_ptr<llvm::TargetMachine> machine = Jit::get().makeMachine();
  return Jit::get().load(generateCode(*makeModule(module, context, *machine), *machine,
                                      llvm::CodeGenFileType::ObjectFile),
                         entry);
}

std::string emitHostLlvm(Operation *module) {
  llvm::LLVMContext context;
  return print(*makeModule(module, context, *Jit::get().makeMachine()));
}

} // namespace tile::ir
