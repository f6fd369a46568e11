// A source file or string with kernels in it.
#pragma once

#include "tile/Compiler/SourceOptions.h"
#include "tile/Operators/Pointwise.h"
#include "tile/Runtime/Kernel.h"
#include "tile/Runtime/Signature.h"

namespace tile {

namespace ir {
class Source;
} // namespace ir

/// Where `Module::compile` stops.
enum class Stage : uint8_t { Tile, Gpu, Nvvm, Llvm, Ptx, Cubin, Descriptor };

/// One variant of a kernel, for compiling without launching.
struct CompileRequest {
  struct Parameter {
    Binding binding;
    ArgumentFacts facts;
  };

  /// By name. Those with a default or a declared type may be left out.
  std::map<std::string, Parameter, std::less<>> parameters;
  CompileOptions options;
  /// As in `Assumptions`.
  bool disjoint = false, smallBuffers = false;
  /// A host target has only the stages `Tile` and `Llvm`.
  Target target;
};

/// Copies share the parsed source, and any number of threads may use them. Every failure is an
/// `Error`.
class TILE_API Module {
public:
  /// Source in Triton's language, or tile IR if the name ends in `.mlir`.
  static Module fromFile(const std::string &path, SourceOptions options = {});
  /// `name` stands for the path: in messages, for the language, and as the place of imports.
  static Module fromSource(std::string_view text, SourceOptions options = {},
                           const std::string &name = "<source>");

  std::vector<std::string> kernelNames() const;
  /// The name may be left out if there is one kernel. Keep the result: it holds the compiled
  /// variants.
  Kernel kernel(std::string_view name = {}) const;
  /// The text of a stage, or the bytes of a cubin.
  std::string compile(std::string_view kernel, const CompileRequest &request, Stage stage) const;

  /// The file's own `@pointwise_dynamic` functions.
  std::vector<std::string> pointwiseNames() const;
  /// Whether the name is one of those, or an imported one.
  bool isPointwise(std::string_view name) const;
  /// A `@pointwise_dynamic` function. Keep the result: it holds the compiled kernels.
  Pointwise pointwise(std::string_view name = {}) const;
  /// Any `@triton.jit` function, as if it had that decorator with these arguments.
  Pointwise pointwise(std::string_view name, PointwiseSchema schema) const;

  /// The value of an expression of the language, such as `tl.float16` or `2 ** 10`.
  Constant evaluate(std::string_view expression) const;
  /// A grid expression such as `cdiv(n, BLOCK), 4`, over the arguments of a launch.
  Grid evaluateGrid(std::string_view expression, const Meta &meta) const;

private:
  explicit Module(std::shared_ptr<ir::Source> source) : source(std::move(source)) {}

  std::shared_ptr<ir::Source> source;
};

} // namespace tile
