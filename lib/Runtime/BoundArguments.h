// Matches the arguments of a launch to the kernel's parameters, as a Python call would.
#pragma once

#include "tile/Runtime/KernelSource.h"

namespace tile {

/// Throws an error about the argument of one parameter.
[[noreturn]] void refuseArgument(const KernelSource &kernel, size_t parameter,
                                 const std::string &why);

/// Lives on the stack and allocates nothing.
class BoundArguments {
public:
  BoundArguments(const KernelSource &kernel, std::span<const Argument> arguments);
  /// Fills in the defaults, of which there is one for each parameter, and refuses a missing
  /// argument. The functions after `has` need this.
  void complete(std::span<const Argument> defaults);

  bool has(size_t parameter) const { return values[parameter] != nullptr; }
  const Argument &operator[](size_t parameter) const { return *values[parameter]; }

  /// The type that an argument has at run time, or nothing if it is a constant of the kernel.
  std::optional<ParameterType> runtimeType(size_t parameter) const;
  /// The device that all buffers are on, which must be `requested` if that is given.
  Backend &device(std::optional<Device> requested) const;
  Signature signature() const;

  const KernelSource &kernel;
  CompileOptions options;
  bool checksAccesses = false;

private:
  [[noreturn]] void refuse(size_t parameter, const std::string &why) const {
    refuseArgument(kernel, parameter, why);
  }
  bool setOption(const Argument &argument);
  void checkDeclaredType(size_t parameter, ParameterType declared) const;

  std::array<const Argument *, maxParameters> values;
};

} // namespace tile
