// A source file, a string or a bundle with kernels in it.
#pragma once

#include "tile/Compiler/KernelSupport.h"
#include "tile/Compiler/SourceOptions.h"
#include "tile/Operators/Pointwise.h"
#include "tile/Runtime/Kernel.h"
#include "tile/Runtime/Signature.h"

namespace tile {

class ModuleSource;

/// Where `Module::compile` stops. `Manifest` is the line that would put the variant in a bundle,
/// and `Remarks` says what stayed slow on the GPU and why.
enum class Stage : uint8_t { Tile, Gpu, Nvvm, Llvm, Ptx, Cubin, Descriptor, Manifest, Remarks };

/// One variant of a kernel, for compiling without launching.
struct CompileRequest {
  struct TILE_API Parameter {
    /// A type with its facts, as `toString` spells it.
    static std::optional<Parameter> parse(std::string_view text);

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
  /// Source in Triton's language; tile IR if the name ends in `.mlir`; a bundle if in `.tilepack`.
  /// It reads all the files that the kernels can reach, so later edits do not change it.
  static Module fromFile(const std::string &path, SourceOptions options = {});
  /// `name` stands for the path: in messages, for the language, and as the place of imports.
  static Module fromSource(std::string_view text, SourceOptions options = {},
                           const std::string &name = "<source>");
  /// A bundle holds machine code, so it must be trusted as a library would be.
  static Module fromBundle(std::string_view bytes, const std::string &name = "<bundle>");

  std::vector<std::string> kernelNames() const;
  /// The name may be left out if there is one kernel. Keep the result: it holds the compiled
  /// variants.
  Kernel kernel(std::string_view name = {}) const;
  /// For each kernel and pointwise function of source, whether its syntax, names and library
  /// functions are supported. It needs no arguments, and so checks no types or shapes.
  std::vector<KernelSupport> check() const;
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
  explicit Module(std::shared_ptr<ModuleSource> source) : source(std::move(source)) {}

  std::shared_ptr<ModuleSource> source;
};

/// The bytes of a bundle with the code for each line of a manifest, which messages call `name`.
TILE_API std::string makeBundle(std::string_view manifest, std::span<const Target> targets,
                                const std::string &name = "<manifest>");

} // namespace tile
