// Kernels that are already tile IR. Their attributes say what the source's signature said.
#include "Limits.h"
#include "Source.h"
#include "Storage/Digest.h"
#include "tile/Dialect/KernelAttributes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

namespace tile::ir {
namespace {

/// The pipeline starts from the beginning, and would take what its later passes leave for its own.
LogicalResult verifyIsUnplanned(func::FuncOp kernel) {
  for (StringRef name : {attr::extents, attr::loader, attr::persistent, attr::sharedBytes,
                         attr::stages, attr::tensorMaps, attr::workspaceBytes})
    if (kernel->hasAttr(name))
      return kernel.emitError() << "'" << name
                                << "' is for passes to set; give the IR from before them";
  const WalkResult result = kernel.walk([](Operation *op) -> WalkResult {
    auto barrier = dyn_cast<BarrierOp>(op);
    if (isa<MmaOp, MmaWaitOp, ReceiveOp, ReleaseOp, ReportOp, ScratchDotOp, SendOp, StashOp, TurnOp,
            UnstashOp>(op) ||
        (barrier && barrier.getThreads()))
      return op->emitError("this op is for passes to make; give the IR from before them");
    return success();
  });
  return failure(result.wasInterrupted());
}

class MlirSource final : public Source {
public:
  /// The front end gets no text. It only evaluates grids and constants.
  MlirSource(std::unique_ptr<dsl::SourceFile> text, SourceOptions options)
      : Source(std::make_unique<dsl::SourceFile>(text->path(), ""), std::move(options)),
        file(std::move(text)) {}

  void parse() {
    checkTextLimits(*file);
    llvm::SourceMgr buffers;
    buffers.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(file->text(), path), SMLoc());
    Block block;
    AsmParserState state;
    require(
        [&] { return parseAsmSourceFile(buffers, &block, ParserConfig(context.get()), &state); });
    block.walk([&](func::FuncOp function) { nameArguments(function, state); });
    module = mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
        &block, context.get(), FileLineColLoc::get(context.get(), path, 1, 1));
    require([&] { return verify(*module); });
    checkCallLimits(*this, *module);
    runPasses(*module, buildInlinePipeline);
  }

  std::vector<std::string> findKernels() override {
    std::vector<std::string> names;
    for (func::FuncOp function : module->getOps<func::FuncOp>())
      if (function.isPublic())
        names.push_back(function.getName().str());
    return names;
  }

  void describe(KernelSource &kernel) override {
    func::FuncOp function = find(kernel.name);
    require([&] { return verifyKernel(function, Layouts::Absent); });
    require([&] { return verifyIsUnplanned(function); });
    const auto names = function->getAttrOfType<ArrayAttr>(attr::parameters);
    const auto constants = function->getAttrOfType<DictionaryAttr>(attr::constants);
    unsigned next = 0;
    auto addArgument = [&] {
      kernel.parameterNames.push_back(getArgumentName(function, next));
      kernel.parameters.push_back({.type = getArgumentType(function, next++)});
    };
    for (Attribute name : names ? names.getValue() : ArrayRef<Attribute>()) {
      if (auto text = constants ? constants.getAs<StringAttr>(cast<StringAttr>(name)) : nullptr) {
        kernel.parameterNames.push_back(cast<StringAttr>(name).str());
        kernel.parameters.push_back({.isConstexpr = true, .defaultValue = readConstant(text)});
      } else if (next < function.getNumArguments()) {
        addArgument();
      }
    }
    while (next < function.getNumArguments())
      addArgument();
  }

  OwningOpRef<ModuleOp> emit(MLIRContext &, const KernelSource &kernel,
                             const Signature &signature) override {
    for (auto [name, parameter, binding] :
         llvm::zip(kernel.parameterNames, kernel.parameters, signature.bindings)) {
      const Binding fixed = parameter.type ? Binding(*parameter.type)
                                           : Binding(parameter.defaultValue.value_or(None()));
      auto spell = [](const Binding &which) {
        return std::visit([](const auto &part) { return toString(part); }, which);
      };
      if (spell(binding) != spell(fixed))
        throw Error("'" + path + "' fixes '" + name + "' as " + spell(fixed) +
                    ", so it cannot be " + spell(binding));
    }
    OwningOpRef<ModuleOp> result = ModuleOp::create(module->getLoc());
    setInteger(*result, attr::version, formatVersion);
    func::FuncOp function = find(kernel.name).clone();
    result->push_back(function);
    setOptions(function, signature.options);
    return result;
  }

  std::shared_ptr<MLIRContext> chooseContext() override { return context; }
  std::string fingerprint() override { return digestOf({path, file->text()}); }

  const dsl::SourceFile *findFile(StringRef name) override {
    return name == path ? file.get() : nullptr;
  }

private:
  static void nameArguments(func::FuncOp function, const AsmParserState &state) {
    const AsmParserState::BlockDefinition *block =
        function.isExternal() ? nullptr : state.getBlockDef(&function.front());
    for (unsigned i : llvm::seq<unsigned>(block ? block->arguments.size() : 0)) {
      const SMRange place = block->arguments[i].loc;
      const StringRef name(place.Start.getPointer(),
                           place.End.getPointer() - place.Start.getPointer());
      if (!function.getArgAttr(i, attr::name))
        function.setArgAttr(i, attr::name,
                            StringAttr::get(function.getContext(), name.drop_front()));
    }
  }

  /// A constant such as a function's name means something only in the source, and stays text.
  Constant readConstant(StringRef text) {
    try {
      return frontend.evaluateConstant(text, "a constant");
    } catch (const Error &) {
      return Expression{text.str()};
    }
  }

  func::FuncOp find(const std::string &name) {
    auto function = module->lookupSymbol<func::FuncOp>(name);
    if (!function)
      throw Error("'" + path + "' has no kernel named '" + name + "'");
    return function;
  }

  const std::string &path = origin.file;
  std::unique_ptr<dsl::SourceFile> file;
  const std::shared_ptr<MLIRContext> context = getSharedContext();
  OwningOpRef<ModuleOp> module;
};

} // namespace

std::shared_ptr<Source> openMlirSource(std::unique_ptr<dsl::SourceFile> file,
                                       SourceOptions options) {
  auto source = std::make_shared<MlirSource>(std::move(file), std::move(options));
  source->parse();
  return source;
}

} // namespace tile::ir
