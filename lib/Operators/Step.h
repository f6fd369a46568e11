// One call of a pointwise function: what is checked and inferred before anything is allocated.
#pragma once

#include "ScalarFunction.h"
#include "Support.h"
#include "tile/Runtime/Kernel.h"

#include <atomic>
#include <shared_mutex>
#include <unordered_map>

namespace tile {

/// What a `Pointwise` is a handle to.
struct PointwiseFunction {
  /// Checks the schema, and gives each of its lists an entry for each input.
  PointwiseFunction(std::shared_ptr<const ScalarFunction> scalar, PointwiseSchema schema,
                    ComplexMode complexMode = ComplexMode::None,
                    std::shared_ptr<const PointwiseFunction> complexTarget = nullptr);

  /// Whether an input has a say in the type of an output.
  bool isOperand(size_t input) const;

  const std::shared_ptr<const ScalarFunction> scalar;
  PointwiseSchema schema;
  const ComplexMode complexMode;
  /// The cross kernel or the fallback target.
  const std::shared_ptr<const PointwiseFunction> complexTarget;
  /// Larger for newer functions.
  const uint64_t serial;

  /// By recipe. A fused kernel is kept by its newest function, so that an operator that lives on
  /// does not keep the modules alive that were once fused with it.
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  mutable std::unordered_map<std::string, Kernel, Hash, std::equal_to<>> kernels;
  mutable std::shared_mutex mutex;
};

struct Step {
  /// Throws an `Error` for a call that is wrong. `outputs` may be short and have gaps.
  Step(const PointwiseFunction &function, Operands operands, std::span<const Tensor> outputs);

  /// Dense, in the memory order of the given outputs and the inputs.
  Dims chooseStrides(std::span<const Tensor> outputs) const;

  struct Input {
    /// What each part is converted to. A number without one is passed as it is.
    std::optional<DType> dtype;
    bool isOperand = false;
    /// Whether narrow floats compute in fp32.
    bool widens = false;
  };

  const PointwiseFunction &function;
  const Operands operands;
  const Device device;
  Small<int64_t> shape;
  /// `None` if no operand is complex, and never `Fallback`.
  ComplexMode mode = ComplexMode::None;
  /// The function itself, or what stands in for it on complex operands.
  const ScalarFunction *applied;
  Small<Input> inputs;
  Small<ElementType, 2> results;

private:
  void checkKinds() const;
  void broadcast();
  const PointwiseFunction &chooseMode();
  void promote(const PointwiseFunction &typed);
  void checkOutputs(std::span<const Tensor> outputs) const;
  [[noreturn]] void refuse(size_t input, const std::string &why) const;
};

/// A step with all that it refers to.
struct PendingCall {
  PendingCall(std::shared_ptr<const PointwiseFunction> called, Operands inputs);
  /// The outputs of a new one.
  static std::vector<Term> make(std::shared_ptr<const PointwiseFunction> called, Operands inputs);

  const std::shared_ptr<const PointwiseFunction> function;
  const std::vector<Operand> operands;
  const Step step;
  /// The most calls on a path from this one to a tensor.
  unsigned depth = 1;
};

} // namespace tile
