// Pointwise kernels: `stdlib/_pointwise.tile`, called with a recipe, through the usual pipeline.
#include "Compilation.h"
#include "tile/Dialect/KernelAttributes.h"
#include "tile/Transforms/Passes.h"

#include "llvm/ADT/StringExtras.h"

namespace tile::ir {
namespace {

class SourceFunction final : public ScalarFunction {
public:
  SourceFunction(std::shared_ptr<Source> source, std::shared_ptr<const dsl::FunctionInfo> info)
      : source(std::move(source)), info(std::move(info)) {}

  std::shared_ptr<const KernelSource> makeKernel(std::string_view recipe,
                                                 std::span<const ScalarFunction *const> functions,
                                                 std::vector<Parameter> parameters) const override;

  const std::shared_ptr<Source> source;
  const std::shared_ptr<const dsl::FunctionInfo> info;
};

class PointwiseSource final : public Source {
public:
  PointwiseSource(const std::string &text, std::span<const ScalarFunction *const> functions)
      : Source(std::make_unique<dsl::SourceFile>("<pointwise>", text), {}) {
    for (auto [i, function] : llvm::enumerate(functions)) {
      const auto *known = dynamic_cast<const SourceFunction *>(function);
      if (!known)
        throw Error("'" + function->name + "' has no source, so it cannot be fused anew");
      owners.push_back(known->source);
      frontend.provide("f" + std::to_string(i), known->source->frontend, known->info);
    }
  }

  /// Each function is contracted as it was written, before anything is folded or shared. So it
  /// rounds alike whatever it is fused with, and whichever operands are broadcast.
  OwningOpRef<ModuleOp> emit(const KernelSource &kernel, const Signature &signature) override {
    OwningOpRef<ModuleOp> module = Source::emit(kernel, signature);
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
  auto kernel = std::make_shared<SourceKernel>(std::make_shared<PointwiseSource>(text, functions),
                                               kernelName);
  kernel->parameters = std::move(parameters);
  return kernel;
}

} // namespace

Pointwise readPointwise(const std::shared_ptr<Source> &source, std::string_view name,
                        std::optional<PointwiseSchema> schema) {
  return source->frontend.readPointwise(name, std::move(schema), [&](const auto &info) {
    return std::make_shared<SourceFunction>(source, info);
  });
}

} // namespace tile::ir

tile::Pointwise tile::loadBuiltinFunction(std::string_view name) {
  static const Module &module =
      *new Module(Module::fromSource(dsl::getLibraryText("_operators"), {}, "<operators>"));
  return module.pointwise(name);
}
