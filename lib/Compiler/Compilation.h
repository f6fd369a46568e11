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

} // namespace tile::ir
