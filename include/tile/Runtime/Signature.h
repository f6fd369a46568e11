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

  bool operator==(const CompileOptions &) const = default;
};

/// The inputs of the front end.
struct Signature {
  std::vector<Binding> bindings; ///< One for each parameter.
  CompileOptions options;

  /// Floats are equal if their bits are.
  bool operator==(const Signature &other) const;
};

/// What may be assumed of one run-time argument.
struct ArgumentFacts {
  /// A power of two that divides the integer, or the pointer's address in bytes.
  unsigned multipleOf = 1;
  bool isOne = false;

  bool operator==(const ArgumentFacts &) const = default;
};

/// A type with its facts: `*fp16:16`, `i32:8`, or `i32=1`.
TILE_API std::string toString(ParameterType type, ArgumentFacts facts);

/// Some of a kernel's loads, stores and atomics, counted in the order of its IR.
using AccessNumbers = std::vector<uint32_t>;

/// The facts that one variant is specialised on. The defaults assume nothing.
struct Assumptions {
  std::vector<ArgumentFacts> arguments; ///< One for each run-time parameter.
  /// No buffer that the kernel writes overlaps another argument.
  bool disjoint = false;
  /// No buffer reaches `smallBufferElements` or `smallBufferBytes`, and the programs along x hold
  /// at most 2^31 elements of the largest tile, so offsets fit in 32 bits.
  bool smallBuffers = false;
  /// These may leave their buffers, and get bounds checks.
  AccessNumbers unproved;

  bool operator==(const Assumptions &) const = default;
};

/// Half of what 32 bits can address, so that the masked-off offsets past the end fit too.
inline constexpr size_t smallBufferElements = size_t{1} << 30;
/// A kernel may cast any pointer to a pointer to bytes.
inline constexpr size_t smallBufferBytes = size_t{1} << 31;

struct Target {
  DeviceKind kind = DeviceKind::Cuda;
  /// The compute capability times ten. For the CPU, the x86-64 level from 1 to 4; any other number
  /// is this machine's.
  unsigned arch = 90;

  bool operator==(const Target &) const = default;
};

/// The highest x86-64 level that this machine runs.
TILE_API unsigned hostCpuLevel();
/// The x86-64 level of a host target's code.
inline unsigned cpuLevelOf(Target target) {
  return target.kind == DeviceKind::Cpu && target.arch >= 1 && target.arch <= 4 ? target.arch
                                                                                : hostCpuLevel();
}

/// `sm_90`, `x86-64-v3`, or `cpu` for this machine's level.
TILE_API std::optional<Target> parseTarget(std::string_view text);
TILE_API std::string toString(Target target);

} // namespace tile
