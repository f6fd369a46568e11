// Pointwise functions and calls as the records of manifests and bundles, and back.
#pragma once

#include "Recipe.h"

namespace tile {

FunctionChain describeFunction(const Pointwise &function);
/// `find` gives the scalar function that a record names.
Pointwise restoreFunction(
    std::span<const FunctionRecord> chain,
    const std::function<std::shared_ptr<const ScalarFunction>(const FunctionRecord &)> &find);

ManifestLine describeCall(const Fusion &fusion, std::span<const Tensor> outputs);
/// Plans the call again for a GPU or the CPU, in its own pattern and then in the general one, and
/// passes each plan to `use`. The tensors have made-up addresses.
void replanCall(const ManifestLine &line, bool isCpu,
                const std::function<Pointwise(const FunctionChain &)> &open,
                const std::function<void(const Plan &)> &use);

} // namespace tile
