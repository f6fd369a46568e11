// A scalar function, applied to tensors of any shapes, strides and types. docs/operators.md has the
// rules.
#pragma once

#include "tile/Operators/Operand.h"

namespace tile {

/// PyTorch's ways from the common type of the operands to the type of a result.
enum class Promotion : uint8_t {
  Default,
  NoOpMath,
  IntToFloat,
  AlwaysBool,
  ComplexToFloat,
  BoolToLong
};

inline constexpr auto promotionNames = std::to_array<std::string_view>(
    {"DEFAULT", "NO_OPMATH", "INT_TO_FLOAT", "ALWAYS_BOOL", "COMPLEX_TO_FLOAT", "BOOL_TO_LONG"});

/// The arguments of `@pointwise_dynamic`.
struct PointwiseSchema {
  struct Output {
    /// The inputs whose types decide it.
    std::vector<unsigned> operands;
    Promotion method = Promotion::Default;
  };
  enum class Number : uint8_t { Any, Bool, Int, Float };
  /// `CodeGenConfig`. Each is an upper limit, and 0 is none.
  struct Limits {
    int64_t tileSize = 0, programs = 0, warps = 0;
  };

  std::vector<Output> outputs;
  /// For each input, whether it must be a tensor, must not be, or may be either. Without the list,
  /// those that `dtypes` says nothing of are tensors.
  std::vector<std::optional<bool>> isTensor;
  std::vector<Number> dtypes;
  Limits limits;
};

class ScalarFunction;
struct PointwiseFunction;

/// Copies share the compiled kernels, and any number of threads may call at once.
class TILE_API Pointwise {
public:
  Pointwise(std::shared_ptr<const ScalarFunction> function, PointwiseSchema schema);

  /// The three forms of `register_complex`. Each gives a new function that takes complex operands.
  /// This one is applied to the real parts and to the imaginary parts alike.
  Pointwise withComplexElementwise() const;
  /// `cross` takes two parts of each operand, and gives the two parts of each result.
  Pointwise withComplexCross(const Pointwise &cross) const;
  /// Complex calls go to `target`, which takes the numbers among them as tensors.
  Pointwise withComplexFallback(const Pointwise &target) const;

  /// Launches one kernel, and returns the outputs.
  std::vector<Tensor> operator()(Operands inputs, const CallOptions &options = {}) const;
  /// Checks the call and returns fake outputs. It allocates and launches nothing.
  std::vector<Tensor> shapes(Operands inputs, const CallOptions &options = {}) const;
  /// Checks the call and puts it off, to be fused into the one that uses its outputs.
  std::vector<Term> lazy(Operands inputs) const;

  const std::string &name() const;
  std::span<const std::string> parameterNames() const;
  size_t outputCount() const;
  /// How many variants have been compiled and loaded. Those of a fused expression count for the
  /// newest function in it.
  size_t variantCount() const;
  /// For the library's own use.
  const PointwiseFunction &definition() const { return *function; }

private:
  explicit Pointwise(std::shared_ptr<const PointwiseFunction> function)
      : function(std::move(function)) {}

  std::shared_ptr<const PointwiseFunction> function;
};

} // namespace tile
