// What the runtime asks of whoever supplies code. The runtime itself knows nothing of MLIR or LLVM.
#pragma once

#include "tile/Runtime/Grid.h"
#include "tile/Runtime/LaunchDescriptor.h"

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
  /// The function to call on a host device, kept alive by the pointer's owner.
  std::shared_ptr<void> hostEntry;
};

/// A kernel whose types and constants are fixed.
class TypedKernel {
public:
  virtual ~TypedKernel() = default;
  virtual CompiledKernel compile(const Assumptions &assumptions, const Target &target) const = 0;

  std::vector<ArgumentUse> uses; ///< One for each run-time parameter.
  /// The most programs along x that `Assumptions::smallBuffers` allows.
  int64_t maxSmallGrid = 0;
  /// What the code already takes for granted; a launch that breaks it is refused.
  Assumptions required;
};

class KernelSource {
public:
  virtual ~KernelSource() = default;
  virtual std::unique_ptr<TypedKernel> instantiate(const Signature &signature) const = 0;

  std::string name;
  std::vector<std::string> parameterNames;
  std::vector<Parameter> parameters;
};

/// The most parameters that a kernel may have. With the hidden ones they fit the driver's 4,096
/// bytes, and a launch can keep them on the stack.
inline constexpr size_t maxParameters = 256;

} // namespace tile
