// The plain data that bundles, cache entries and manifests hold. The names of these fields are the
// keys in the files, so they must stay.
#pragma once

#include "tile/Compiler/SourceOptions.h"
#include "tile/Operators/Pointwise.h"
#include "tile/Runtime/KernelSource.h"

namespace tile {

/// Where a module's source is.
struct Origin {
  std::string file;
  /// The text itself, if it came from a string.
  std::optional<std::string> source;
  std::vector<std::string> imports;
  std::map<std::string, std::string, std::less<>> defines;

  bool operator==(const Origin &) const = default;
};

inline constexpr std::string_view builtinFile = "<operators>";

enum class ComplexMode : uint8_t { None, Elementwise, Cross, Fallback };

struct FunctionRecord {
  Origin origin;
  std::string name;
  std::vector<std::string> parameters;
  std::vector<bool> isConstexpr;
  PointwiseSchema schema;
  ComplexMode complexMode = ComplexMode::None;
};

/// A pointwise function, then its cross kernel or fallback target, then that one's.
using FunctionChain = std::vector<FunctionRecord>;

struct ManifestLine {
  Origin origin;
  std::string kernel;
  /// By parameter: a type with its facts, such as `*fp16:16`; or a constant.
  std::map<std::string, std::string> types;
  std::map<std::string, Constant> values;
  CompileOptions options;
  bool disjoint = false, smallBuffers = false;
  /// In place of a variant, results of tuning.
  std::map<std::string, size_t> tuned;

  /// In place of all that, a pointwise call: its steps with the last one last, and its tensors.
  struct Input {
    std::optional<size_t> tensor, call;
    unsigned output = 0;
    Constant value;
    bool isComplex = false;
  };
  struct Call {
    FunctionChain function;
    std::vector<Input> inputs;
  };
  struct View {
    std::string type;
    Dims shape, strides;
    /// Its address modulo 16.
    unsigned misalignment = 0;
    bool isOnHost = false;
  };
  std::vector<Call> calls;
  std::vector<View> tensors;
  std::vector<size_t> outputs;
};

std::string toText(const ManifestLine &line);
ManifestLine parseManifestLine(std::string_view text);
ManifestLine describeVariant(const Origin &origin, const KernelSource &kernel,
                             const Signature &signature, const Assumptions &assumptions);

bool isRecording();
void record(const ManifestLine &line);

/// A launch that no loaded bundle has code for.
struct BundleMiss : Error {
  BundleMiss(const std::string &what, const ManifestLine &line)
      : Error("the bundle has no code for " + what + "; add this line to its manifest:\n" +
              toText(line)) {}
  using Error::Error;
};

/// A bundle, or one entry of the cache.
struct Archive {
  struct Variant {
    Assumptions assumptions;
    Target target;
    /// Its place in `code`.
    size_t code = 0;
  };
  struct Typed {
    Signature signature;
    KernelUses uses;
    std::vector<Variant> variants;
  };
  struct Kernel {
    Origin origin;
    std::string name;
    /// For the kernel of a pointwise call, its functions and its recipe.
    std::string recipe;
    std::vector<std::string> parameterNames;
    std::vector<Parameter> parameters;
    std::vector<Decorator> decorators;
    std::map<std::string, size_t> tuned;
    std::vector<Typed> signatures;
  };

  /// Of a cache entry.
  std::string key;
  std::vector<Kernel> kernels;
  std::vector<FunctionChain> functions;
  std::vector<CompiledKernel> code;
  /// Of a cache entry for a checked launch.
  AccessNumbers unproved;

  std::string toBytes() const;
  /// Throws an `Error` that says what is wrong with them.
  static Archive fromBytes(std::string_view bytes);
};

} // namespace tile
