// The front end's entry point: source in, tile IR out. Everything here throws `Error` on a fault.
#pragma once

#include "Operators/ScalarFunction.h"
#include "Syntax/Source.h"
#include "tile/Compiler/KernelSupport.h"
#include "tile/Compiler/SourceOptions.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <mutex>

namespace tile::dsl {

class Program;
struct FunctionDef;
struct FunctionInfo;
struct Value;

/// A file of `stdlib/`, by its module name. Empty if there is none.
StringRef getLibraryText(StringRef name);

/// A source file with its imports. Any number of threads may use it.
class Frontend {
public:
  Frontend(std::unique_ptr<SourceFile> file, SourceOptions options);
  ~Frontend();

  /// The `@jit` functions that return nothing and that no other function of the file calls.
  std::vector<std::string> findKernels();
  /// Fills in the parameters of the kernel that `kernel.name` names.
  void describe(KernelSource &kernel);
  /// A module with one kernel, for these types and constants.
  mlir::OwningOpRef<mlir::ModuleOp> emit(mlir::MLIRContext &context, const KernelSource &kernel,
                                         const Signature &signature);

  /// The file's own `@pointwise_dynamic` functions.
  std::vector<std::string> findPointwise();
  bool isPointwise(StringRef name);

  // Check.cpp
  std::vector<KernelSupport> check();

  // Pointwise.cpp
  using MakeFunction =
      std::function<std::shared_ptr<ScalarFunction>(const std::shared_ptr<const FunctionInfo> &)>;
  /// Without a schema, it reads the function's decorator and its `register_complex`.
  Pointwise readPointwise(StringRef name, std::optional<PointwiseSchema> schema,
                          const MakeFunction &make);
  /// Lets this source call a function of `owner`, which must outlive it, through `_pointwise`.
  void provide(StringRef name, Frontend &owner,
               const std::shared_ptr<const FunctionInfo> &function);

  /// The value of an expression, as itself if no other `Constant` can hold it.
  Constant evaluateConstant(StringRef text, StringRef role);
  Grid evaluateGrid(StringRef text, const Meta &meta);

  /// A digest of all the source that has been read. Opening the file reads what its functions can
  /// reach.
  std::string fingerprint();
  /// How often there has been something to print.
  uint64_t countMessages();
  void log(const std::string &message);

  /// A file that was read, for diagnostics; null for others.
  const SourceFile *findFile(StringRef path);

private:
  template <typename Action> auto guarded(Action action);
  /// The file's functions that have a decorator. Of those that share a name, it keeps the first
  /// that returns a value and the first that does not, since only the latter can be a kernel.
  std::vector<const FunctionDef *> findDecorated() const;
  /// Whether `def`, whose name has this value, is one of `findKernels`.
  bool isKernel(const FunctionDef &def, const Value &value) const;
  /// A top-level function of the file.
  Value findDefinition(StringRef name);

  std::mutex mutex;
  std::unique_ptr<Program> program;
};

} // namespace tile::dsl
