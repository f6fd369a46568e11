// What pointwise calls ask of whoever supplies code. They know nothing of MLIR or LLVM.
#pragma once

#include "Storage/Records.h"

namespace tile {

class ScalarFunction {
public:
  virtual ~ScalarFunction() = default;

  /// The kernel for a recipe, which is the arguments of `run` in `stdlib/_pointwise.tile`. There
  /// `f0`, `f1` and so on stand for `functions`, and `p0`, `p1` and so on for `parameters`.
  virtual std::shared_ptr<const KernelSource>
  makeKernel(std::string_view recipe, std::span<const ScalarFunction *const> functions,
             std::vector<Parameter> parameters) const = 0;

  /// Where its kernels come from. In a fused call, the last of these among the functions decides.
  enum class Supply : uint8_t { Source, AnyBundle, OneBundle } supply = Supply::Source;
  Origin origin;
  std::string name;
  std::vector<std::string> parameterNames;
  std::vector<bool> isConstexpr;
};

/// What a bundle knows the kernel of a recipe by.
std::string nameRecipe(std::string_view recipe, std::span<const ScalarFunction *const> functions);

/// A function of `stdlib/_operators.tile`.
Pointwise loadBuiltinFunction(std::string_view name);

} // namespace tile
