// Where tile IR comes from: the front end, or a `.mlir` file.
#pragma once

#include "Frontend.h"
#include "tile/Compiler/Pipelines.h"

namespace tile::ir {

/// The one context of the process. Loading its dialects costs more than compiling a small kernel.
MLIRContext &getContext();

class Source {
public:
  Source(std::unique_ptr<dsl::SourceFile> file, SourceOptions options)
      : path(file->path()), frontend(std::move(file), std::move(options)) {}
  virtual ~Source() = default;

  virtual std::vector<std::string> findKernels() { return frontend.findKernels(); }
  /// Fills in the parameters of the kernel that `kernel.name` names.
  virtual void describe(KernelSource &kernel) { frontend.describe(kernel); }
  /// A module with one inlined kernel.
  virtual OwningOpRef<ModuleOp> emit(const KernelSource &kernel, const Signature &signature) {
    return frontend.emit(getContext(), kernel, signature);
  }

  /// Calls `action`, and throws what MLIR reports if it fails.
  void require(function_ref<LogicalResult()> action);
  void runPasses(ModuleOp module, function_ref<void(OpPassManager &)> build);
  Site locate(Location location, StringRef message);
  /// A file that was read, for diagnostics; null for others.
  virtual const dsl::SourceFile *findFile(StringRef name) { return frontend.findFile(name); }

  const std::string path;
  dsl::Frontend frontend;
};

std::shared_ptr<Source> openMlirSource(std::unique_ptr<dsl::SourceFile> file,
                                       SourceOptions options);
Pointwise readPointwise(const std::shared_ptr<Source> &source, std::string_view name,
                        std::optional<PointwiseSchema> schema);

} // namespace tile::ir
