// Matches the arguments of a launch to the kernel's parameters, as a Python call would.
#pragma once

#include "tile/Runtime/KernelSource.h"

namespace tile {

/// Lives on the stack for one launch and allocates nothing.
class BoundArguments {
public:
  /// `defaults` has one entry for each parameter; it is used where the parameter has a default.
  BoundArguments(const KernelSource &kernel, std::span<const Argument> defaults,
                 std::span<const Argument> arguments);

  const Argument &operator[](size_t parameter) const { return *values[parameter]; }
  Meta meta() const { return {kernel.parameterNames, values.data()}; }

  /// The type that an argument has at run time, or nothing if it is a constant of the kernel.
  std::optional<ParameterType> runtimeType(size_t parameter) const;
  /// The device that all buffers are on, which must be `requested` if that is given.
  Backend &device(std::optional<Device> requested) const;
  Signature signature() const;

  /// Throws an error about the argument of one parameter.
  [[noreturn]] void refuse(size_t parameter, const std::string &why) const;

  const KernelSource &kernel;
  CompileOptions options;

private:
  bool setOption(const Argument &argument);
  void checkDeclaredType(size_t parameter, ParameterType declared) const;

  std::array<const Argument *, maxParameters> values;
};

} // namespace tile
