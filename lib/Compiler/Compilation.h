// One variant on its way through the pipelines.
#pragma once

#include "Source.h"
#include "tile/Compiler/Module.h"

namespace tile::ir {

/// A kernel's tile IR for one signature. Each variant starts from a copy of it.
class Instance final : public TypedKernel {
public:
  Instance(std::shared_ptr<Source> source, const KernelSource &kernel, const Signature &signature);

  CompiledKernel compile(const Assumptions &assumptions, const Target &target) const override;
  std::string emit(const Assumptions &assumptions, const Target &target, Stage stage) const;

private:
  /// Runs the MLIR passes up to `stage`, and fills in the descriptor as they make it known.
  OwningOpRef<ModuleOp> lower(const Assumptions &assumptions, const Target &target, Stage stage,
                              LaunchDescriptor &descriptor) const;

  std::shared_ptr<Source> source;
  OwningOpRef<ModuleOp> module;
};

class SourceKernel final : public KernelSource {
public:
  SourceKernel(std::shared_ptr<Source> origin, std::string kernel) : source(std::move(origin)) {
    name = std::move(kernel);
    source->describe(*this);
  }

  std::unique_ptr<TypedKernel> instantiate(const Signature &signature) const override {
    return std::make_unique<Instance>(source, *this, signature);
  }

private:
  std::shared_ptr<Source> source;
};

} // namespace tile::ir
