// Everything that decides which code a kernel compiles to.
#pragma once

#include "tile/Runtime/Argument.h"

namespace tile {

/// The type of a run-time parameter.
struct ParameterType {
  DType dtype = DType::I32;
  bool isPointer = false;
  /// A Python float: passed as fp64, it acts as fp32 except where it meets fp64.
  bool isPythonFloat = false;

  static constexpr ParameterType pythonFloat() { return {DType::F64, false, true}; }
  size_t bytes() const { return isPointer ? sizeof(uint64_t) : sizeOf(dtype); }
  bool operator==(const ParameterType &) const = default;
};

/// `*fp16`, `i32`, or `float` for a Python float.
TILE_API std::string toString(ParameterType type);
TILE_API std::optional<ParameterType> parseParameterType(std::string_view text);

/// What a parameter stands for: a run-time value of a type, or a constant.
using Binding = std::variant<ParameterType, Constant>;

struct CompileOptions {
  /// A hint for the warps of one program; 0 leaves it to the compiler.
  unsigned numWarps = 0;
  /// The depth of software pipelines; 0 leaves it to the compiler.
  unsigned numStages = 0;
  /// Whether `a * b + c` may become one fused multiply-add.
  bool contract = true;
};

/// The inputs of the front end.
struct Signature {
  std::vector<Binding> bindings; ///< One for each parameter.
  CompileOptions options;
};

/// What may be assumed of one run-time argument.
struct ArgumentFacts {
  /// A power of two that divides the integer, or the pointer's address in bytes.
  unsigned multipleOf = 1;
  bool isOne = false;
};

/// The facts that one variant is specialised on. The defaults assume nothing.
struct Assumptions {
  std::vector<ArgumentFacts> arguments; ///< One for each run-time parameter.
  /// No buffer that the kernel writes overlaps another argument.
  bool disjoint = false;
  /// No buffer reaches `smallBufferElements` or `smallBufferBytes`, and the programs along x hold
  /// at most 2^31 elements of the largest tile, so offsets fit in 32 bits.
  bool smallBuffers = false;
};

/// Half of what 32 bits can address, so that the masked-off offsets past the end fit too.
inline constexpr size_t smallBufferElements = size_t{1} << 30;
/// A kernel may cast any pointer to a pointer to bytes.
inline constexpr size_t smallBufferBytes = size_t{1} << 31;

struct Target {
  DeviceKind kind = DeviceKind::Cuda;
  /// The compute capability times ten.
  unsigned arch = 90;
};

} // namespace tile
