// What the runtime asks of whoever supplies code: the compiler, or a bundle. The runtime itself
// knows nothing of MLIR or LLVM.
#pragma once

#include "tile/Runtime/Formula.h"
#include "tile/Runtime/LaunchDescriptor.h"
#include "tile/Runtime/Tuning.h"

namespace tile {

/// A parameter as the kernel declares it.
struct Parameter {
  bool isConstexpr = false;
  /// From an annotation such as `n: tl.int64`, or from the signature in a `.mlir` file.
  std::optional<ParameterType> type;
  std::optional<Constant> defaultValue;
  /// False when `do_not_specialize` names it.
  bool specialize = true;
};

/// One `@triton.heuristics` or `@triton.autotune`.
struct Decorator {
  struct Rule {
    std::string name;
    /// A node of `formula`, unless there is a function.
    uint32_t node = 0;
    Heuristic function;
  };

  std::vector<Rule> heuristics;
  Formula formula;
  Autotune autotune;
  /// If it is not empty, why nothing is known of what the decorator sets.
  std::string needsHost;
};

/// How a kernel uses one run-time argument, which says what is worth specialising on.
struct ArgumentUse {
  /// The divisor that makes 16-byte accesses possible, or 1 if the argument feeds no address.
  unsigned usefulMultiple = 1;
  /// For the stride of long rows, their tile's length: rows that fill the tile are mapped
  /// differently.
  unsigned tileLength = 1;
  /// It multiplies a tile of offsets, so a value of 1 makes an access contiguous.
  bool isStride = false;
  bool isWritten = false;
};

struct CompiledKernel {
  LaunchDescriptor descriptor;
  std::string ptx;
  /// The PTX as a cubin, if there was an assembler; for the host, an object file.
  std::string binary;
};

/// What is known of a kernel once its types and constants are fixed.
struct KernelUses {
  std::vector<ArgumentUse> uses; ///< One for each run-time parameter.
  /// The most programs along x that `Assumptions::smallBuffers` allows.
  int64_t maxSmallGrid = 0;
  /// What the code already takes for granted; a launch that breaks it is refused.
  Assumptions required;
};

class TypedKernel : public KernelUses {
public:
  virtual ~TypedKernel() = default;
  /// Code for the device that assumes no more than that.
  virtual CompiledKernel compile(const Assumptions &assumptions, Backend &device) const = 0;
  /// The accesses that may leave their buffers in a launch with these run-time arguments. It warns
  /// of those that cannot be checked, and leaves them out.
  virtual AccessNumbers findUnproved(std::span<const Argument *const> arguments,
                                     const Grid &grid) const = 0;
};

/// Any number of threads may use it.
class KernelSource {
public:
  virtual ~KernelSource() = default;
  virtual std::unique_ptr<TypedKernel> instantiate(const Signature &signature) const = 0;

  /// The number of the config that won for `key`, in an earlier process.
  virtual std::optional<size_t> recallTuning(const std::string &key) const = 0;
  virtual void keepTuning(const std::string &key, size_t config) const {}
  virtual void warn(const std::string &message) const = 0;

  std::string name;
  std::vector<std::string> parameterNames;
  std::vector<Parameter> parameters;
  /// The outermost first.
  std::vector<Decorator> decorators;
};

inline constexpr auto launchOptions = std::to_array<std::string_view>(
    {"num_warps", "num_stages", "enable_fp_fusion", "launch_cooperative_grid", "check_accesses"});
bool isLaunchOption(std::string_view name);

/// The type that an argument has if its parameter declares none; nothing for a constant.
std::optional<ParameterType> naturalType(const Argument &argument);

/// The most parameters that a kernel may have. With the hidden ones they fit the driver's 4,096
/// bytes, and a launch can keep them on the stack.
inline constexpr size_t maxParameters = 256;

} // namespace tile
