// A thread's recent calls. Planning takes about as long as everything else before the driver, and
// most programs repeat a few shapes.
#pragma once

#include "Recipe.h"

namespace tile {

class PlanCache {
public:
  /// Describes the call by all that its checks and its plan depend on.
  PlanCache(const PointwiseFunction &function, Operands inputs, std::span<const Tensor> outputs);

  struct Entry {
    std::vector<int64_t> key;
    Plan plan;
    /// Fake ones.
    std::vector<Tensor> outputs;
    /// For each of the plan's tensors, its place among the inputs and then the outputs.
    std::vector<size_t> places;
  };

  /// Null unless the same call, but for its addresses, was made lately.
  const Entry *find() const;
  void keep(const Plan &plan, std::span<const Tensor> outputs) const;
  /// The plan of `entry`, for this call's addresses.
  Plan rebind(const Entry &entry, std::span<const Tensor> outputs) const;

private:
  void describe(const Tensor &tensor);

  const Operands inputs;
  Small<int64_t, 64> key;
  Small<const Tensor *> described;
  /// Null for the calls that are not kept: those with terms, text, or 0-d tensors on the CPU,
  /// and all while a manifest is recorded.
  Entry *slot = nullptr;
};

} // namespace tile
