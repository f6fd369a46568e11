// One variant on its way through the pipelines.
#pragma once

#include "Source.h"
#include "tile/Compiler/Module.h"

namespace tile::ir {

/// A kernel's tile IR for one signature. Each variant starts from a copy of it.
class Instance : public KernelUses {
public:
  Instance(std::shared_ptr<Source> source, const KernelSource &kernel, const Signature &signature);

  /// With no cubin.
  CompiledKernel compile(const Assumptions &assumptions, const Target &target) const;
  std::string emit(const Assumptions &assumptions, const Target &target, Stage stage) const;
  /// As `TypedKernel`'s. One thread at a time may call it.
  AccessNumbers findUnproved(ArrayRef<const Argument *> arguments, const Grid &grid) const;

private:
  std::string print(const Assumptions &assumptions, const Target &target, Stage stage) const;
  std::string explain(const Assumptions &assumptions, const Target &target) const;
  /// Runs the MLIR passes up to `stage`, and fills in the descriptor as they make it known.
  OwningOpRef<ModuleOp> lower(const Assumptions &assumptions, const Target &target, Stage stage,
                              LaunchDescriptor &descriptor) const;

  std::shared_ptr<Source> source;
  std::shared_ptr<MLIRContext> context;
  OwningOpRef<ModuleOp> module;
  /// The stack that compiling needs beyond the usual, since passes recurse along operands.
  size_t stackBytes = 0;
  /// The bare pointers that have been warned of; null stands for those made from integers.
  mutable DenseSet<Value> unchecked;
};

/// Checks a request against the kernel's parameters, and puts it in their order.
std::pair<Signature, Assumptions> bindRequest(const KernelSource &kernel,
                                              const CompileRequest &request);

} // namespace tile::ir
