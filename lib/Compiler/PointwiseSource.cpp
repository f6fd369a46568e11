// Pointwise kernels: `stdlib/_pointwise.tile`, called with a recipe, through the usual pipeline.
#include "Evaluator/Value.h"
#include "SourceKernel.h"
#include "Storage/Digest.h"
#include "tile/Dialect/KernelAttributes.h"
#include "tile/Transforms/Passes.h"

#include "llvm/ADT/StringExtras.h"

namespace tile::ir {
namespace {

class SourceFunction final : public ScalarFunction {
public:
  SourceFunction(std::shared_ptr<Source> source, std::shared_ptr<const dsl::FunctionInfo> info)
      : source(std::move(source)), info(std::move(info)) {
    origin = this->source->origin;
  }

  std::shared_ptr<const KernelSource> makeKernel(std::string_view recipe,
                                                 std::span<const ScalarFunction *const> functions,
                                                 std::vector<Parameter> parameters) const override;

  const std::shared_ptr<Source> source;
  const std::shared_ptr<const dsl::FunctionInfo> info;
};

class PointwiseSource final : public Source {
public:
  PointwiseSource(const std::string &text, std::span<const ScalarFunction *const> functions,
                  const Timer &timer)
      : Source(std::make_unique<dsl::SourceFile>("<pointwise>", text), {.timer = timer.receiver}) {
    for (auto [i, function] : llvm::enumerate(functions)) {
      const auto &known = static_cast<const SourceFunction &>(*function);
      owners.push_back(known.source);
      places += dsl::formatPosition(known.info->def->nameSpan) + "\n";
      frontend.provide("f" + std::to_string(i), known.source->frontend, known.info);
    }
    if (llvm::all_of(owners, [](const auto &owner) { return owner->origin.file == builtinFile; }))
      origin.file = builtinFile;
  }

  std::string fingerprint() override {
    std::string all;
    for (const std::shared_ptr<Source> &owner : owners)
      all += owner->fingerprint();
    return digestOf({all, places});
  }

  uint64_t countMessages() override {
    return llvm::sum_of(
        llvm::map_range(owners, [](const auto &owner) { return owner->countMessages(); }));
  }

  /// Each function is contracted as it was written, before anything is folded or shared. So it
  /// rounds alike whatever it is fused with, and whichever operands are broadcast.
  OwningOpRef<ModuleOp> emit(MLIRContext &context, const KernelSource &kernel,
                             const Signature &signature) override {
    OwningOpRef<ModuleOp> module = Source::emit(context, kernel, signature);
    runPasses(*module, [](OpPassManager &passes) {
      passes.addNestedPass<func::FuncOp>(createContractPass());
    });
    setOptions(*module->getOps<func::FuncOp>().begin(), {.contract = false});
    return module;
  }

  const dsl::SourceFile *findFile(StringRef name) override {
    for (const std::shared_ptr<Source> &owner : owners)
      if (const dsl::SourceFile *file = owner->findFile(name))
        return file;
    return nullptr;
  }

private:
  std::vector<std::shared_ptr<Source>> owners;
  std::string places;
};

std::shared_ptr<const KernelSource>
SourceFunction::makeKernel(std::string_view recipe,
                           std::span<const ScalarFunction *const> functions,
                           std::vector<Parameter> parameters) const {
  // The name was parsed as an identifier, and the recipe holds no text of the user's.
  const std::string kernelName = name + "_kernel";
  std::string text = "from triton import jit, language as tl\n@jit\ndef " + kernelName + "(";
  for (size_t i : llvm::seq(parameters.size()))
    text += "p" + std::to_string(i) + ", ";
  text += "):\n    _pointwise.run(" + std::string(recipe) + ")\n";
  auto kernel = std::make_shared<SourceKernel>(
      std::make_shared<PointwiseSource>(text, functions, source->timer), kernelName);
  kernel->parameters = std::move(parameters);
  kernel->recipe = nameRecipe(recipe, functions);
  return kernel;
}

} // namespace

Pointwise readPointwise(const std::shared_ptr<Source> &source, std::string_view name,
                        std::optional<PointwiseSchema> schema) {
  return source->frontend.readPointwise(name, std::move(schema), [&](const auto &info) {
    return std::make_shared<SourceFunction>(source, info);
  });
}

std::shared_ptr<Source> openBuiltins() {
  static const std::shared_ptr source(
      std::make_shared<Source>(std::make_unique<dsl::SourceFile>(std::string(builtinFile),
                                                                 dsl::getLibraryText("_operators")),
                               SourceOptions()));
  return source;
}

} // namespace tile::ir

tile::Pointwise tile::loadBuiltinFunction(std::string_view name) {
  return ir::readPointwise(ir::openBuiltins(), name, std::nullopt);
}
