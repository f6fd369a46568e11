// Where tile IR comes from: the front end, or a `.mlir` file.
#pragma once

#include "Frontend.h"
#include "Storage/Records.h"
#include "tile/Compiler/Pipelines.h"
#include "tile/Support/Timer.h"

namespace tile::ir {

/// A context that threads share, since making one costs more than compiling a small kernel. A
/// context never forgets a type or a location, so now and then a new one takes over.
std::shared_ptr<MLIRContext> getSharedContext();

class Source {
public:
  /// Without `text`, it reads the file.
  static std::shared_ptr<Source> open(const std::string &path, std::optional<std::string_view> text,
                                      SourceOptions options);

  Source(std::unique_ptr<dsl::SourceFile> file, SourceOptions options);
  virtual ~Source() = default;

  virtual std::vector<std::string> findKernels() { return frontend.findKernels(); }
  /// Fills in the parameters of the kernel that `kernel.name` names.
  virtual void describe(KernelSource &kernel) { frontend.describe(kernel); }
  /// The context for the next `emit`.
  virtual std::shared_ptr<MLIRContext> chooseContext() { return getSharedContext(); }
  /// A module with one inlined kernel.
  virtual OwningOpRef<ModuleOp> emit(MLIRContext &context, const KernelSource &kernel,
                                     const Signature &signature) {
    return frontend.emit(context, kernel, signature);
  }
  /// A digest of all that `emit` has read or could read, and how many messages it has had to print.
  virtual std::string fingerprint() { return frontend.fingerprint(); }
  virtual uint64_t countMessages() { return frontend.countMessages(); }

  /// Calls `action`, and throws what MLIR reports if it fails.
  void require(function_ref<LogicalResult()> action);
  void runPasses(ModuleOp module, function_ref<void(OpPassManager &)> build);
  Site locate(Location location, StringRef message);

  /// A file that was read, for diagnostics; null for others.
  virtual const dsl::SourceFile *findFile(StringRef name) { return frontend.findFile(name); }

  Origin origin;
  const Timer timer;
  dsl::Frontend frontend;
};

std::shared_ptr<Source> openMlirSource(std::unique_ptr<dsl::SourceFile> file,
                                       SourceOptions options);
/// `stdlib/_operators.tile`.
std::shared_ptr<Source> openBuiltins();
Pointwise readPointwise(const std::shared_ptr<Source> &source, std::string_view name,
                        std::optional<PointwiseSchema> schema);

} // namespace tile::ir
