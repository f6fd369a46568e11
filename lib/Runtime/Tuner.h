// Fills in what a launch leaves out, from the kernel's heuristics and by timing its configs.
#pragma once

#include "VariantTable.h"

#include <shared_mutex>

namespace tile {

class Tuner {
public:
  Tuner(std::shared_ptr<VariantTable> variants, std::vector<Decorator> decorators);

  void launch(const GridFunction &grid, std::span<const Argument> arguments,
              const Placement &placement);

  /// The outermost first.
  const std::vector<Decorator> decorators;

private:
  class Call;

  /// A decorator's names, as places among the parameters and then the launch options.
  struct Places {
    std::vector<size_t> heuristics, key, tuned;
    /// For each config, its values.
    std::vector<std::vector<std::pair<size_t, Argument>>> configs;
  };

  size_t findPlace(std::string_view name) const;
  /// Applies the decorators from `first` on.
  void complete(Call &call, size_t first);
  void applyHeuristics(Call &call, size_t decorator) const;
  size_t chooseConfig(const Call &call, size_t decorator);
  /// What a result is stored under for later processes.
  std::string spellKey(const Call &call, size_t decorator, Backend &device) const;

  const std::shared_ptr<VariantTable> variants;
  /// The parameters, and then the launch options.
  std::vector<std::string> names;
  std::vector<Places> places;

  std::map<std::string, size_t, std::less<>> chosen;
  std::shared_mutex chosenMutex;
};

} // namespace tile
