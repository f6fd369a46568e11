#include "tile/Runtime/Kernel.h"

#include "Tuner.h"

namespace tile {

Kernel::Kernel(std::shared_ptr<const KernelSource> source)
    : variants(std::make_shared<VariantTable>(std::move(source))) {
  if (!variants->source->decorators.empty())
    tuner = std::make_shared<Tuner>(variants, variants->source->decorators);
}

Kernel Kernel::decorated(Decorator decorator) const {
  std::vector<Decorator> all = tuner ? tuner->decorators : std::vector<Decorator>();
  all.insert(all.begin(), std::move(decorator));
  Kernel result = *this;
  result.tuner = std::make_shared<Tuner>(variants, std::move(all));
  return result;
}

Kernel Kernel::withAutotune(Autotune autotune) const {
  if (autotune.configs.empty())
    throw Error("tuning kernel '" + name() + "' needs at least one config");
  return decorated({.autotune = std::move(autotune)});
}

Kernel Kernel::withHeuristic(std::string parameter, Heuristic heuristic) const {
  if (!heuristic)
    throw Error("the heuristic for '" + parameter + "' is empty");
  return decorated({.heuristics = {{std::move(parameter), 0, std::move(heuristic)}}});
}

const std::string &Kernel::name() const { return variants->source->name; }
std::span<const std::string> Kernel::parameterNames() const {
  return variants->source->parameterNames;
}
size_t Kernel::variantCount() const { return variants->variantCount; }

void Kernel::launchErased(const GridFunction &grid, std::span<const Argument> arguments,
                          const Placement &placement) const {
  tuner ? tuner->launch(grid, arguments, placement) : variants->launch(grid, arguments, placement);
}

} // namespace tile
