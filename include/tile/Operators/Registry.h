// Operators by name. A call goes to the launcher or to the fallback, by its tensors' device.
#pragma once

#include "tile/Operators/Operand.h"

namespace tile {

/// A handle, cheap to copy. Operators live as long as the process.
class TILE_API Operator {
public:
  using Function = std::function<std::vector<Tensor>(Operands, const CallOptions &)>;

  struct Definition {
    std::string name;
    std::vector<std::string> parameters;
    Function launcher;
    /// For the devices of all other types.
    Function fallback;
    /// Gets fake tensors and gives fake outputs.
    Function shapes;
    std::vector<std::string> deviceTypes = {"cuda", "cpu", "sim"};
    /// The values of the last parameters, where a call leaves them out.
    std::vector<Operand> defaults;
    /// Whether the launcher takes terms. Otherwise they are computed first.
    bool fuses = false;
  };

  /// Refuses a name that is taken, and a device type that has not been added.
  static Operator define(const Definition &definition);
  static Operator find(std::string_view name);
  static std::vector<std::string> names();
  /// A fallback for any device: it copies the tensors to the CPU, calls `function`, and copies the
  /// outputs back.
  static Function throughCpu(Function function);

  std::vector<Tensor> operator()(Operands inputs, const CallOptions &options = {}) const;
  /// Fake outputs. It allocates and launches nothing.
  std::vector<Tensor> shapes(Operands inputs, const CallOptions &options = {}) const;

  const Definition &definition() const { return *impl; }

private:
  explicit Operator(const Definition &definition) : impl(&definition) {}

  const Definition *impl;
};

} // namespace tile
