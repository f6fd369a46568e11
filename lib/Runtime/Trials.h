// Times the candidates of one launch on its own buffers, and leaves those as it found them.
#pragma once

#include "VariantTable.h"

namespace tile {

class Trials {
public:
  Trials(VariantTable &variants, const GridFunction &grid, const Placement &placement)
      : variants(variants), grid(grid), placement(placement) {}

  /// A candidate that fails, here or later, drops out. Only if all do is that an error.
  void add(const std::function<std::span<const Argument>()> &makeArguments);

  enum Basis : uint8_t {
    Timed,
    /// The first that compiles, since timing is not safe or means nothing.
    Untimed,
    /// The same, but a later launch can do better.
    Postponed
  };
  struct Result {
    size_t best;
    Basis basis;
  };
  Result run(Backend &device);

private:
  struct Candidate {
    std::unique_ptr<VariantTable::Launch> launch;
    const Executable *executable = nullptr;
    std::exception_ptr failure;
  };

  static void compile(Candidate &candidate);
  Result takeFirst(Basis basis);
  void compileAll();
  Result timeAll(Backend &device, const std::vector<Argument> &written);
  void showProgress(const char *activity, size_t done) const;

  VariantTable &variants;
  const GridFunction &grid;
  const Placement &placement;
  std::vector<Candidate> candidates;
};

} // namespace tile
