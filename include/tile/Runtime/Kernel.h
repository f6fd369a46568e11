// Launching: `kernel[grid](arguments...)`.
#pragma once

#include "tile/Runtime/Tuning.h"

#include <optional>

namespace tile {

class KernelSource;
class Tuner;
class VariantTable;
struct Decorator;
template <typename GridFn> class Launcher;

/// Where a launch goes. Without a device it goes to the device of its buffers.
struct Placement {
  std::optional<Device> device;
  Stream stream;
};

/// A reference to a grid or a grid lambda.
struct GridFunction {
  template <typename GridFn> static GridFunction of(const GridFn &grid) {
    return {&grid, [](const void *object, const Meta &meta) -> Grid {
              if constexpr (std::invocable<const GridFn &, const Meta &>)
                return (*static_cast<const GridFn *>(object))(meta);
              else
                return *static_cast<const GridFn *>(object);
            }};
  }
  Grid operator()(const Meta &meta) const { return evaluate(object, meta); }

  const void *object;
  Grid (*evaluate)(const void *, const Meta &);
};

/// A kernel and the variants compiled from it so far. Copies share the variants, and any number of
/// threads may launch at once.
class TILE_API Kernel {
public:
  explicit Kernel(std::shared_ptr<const KernelSource> source);

  /// Takes a `Grid`, a number of programs, or a callable from `const Meta &` to either.
  template <typename GridFn> Launcher<GridFn> operator[](GridFn grid) const {
    return {*this, std::move(grid)};
  }

  /// The form of `operator[]` for argument lists that are built at run time.
  template <typename GridFn>
  void launch(const GridFn &grid, std::span<const Argument> arguments,
              const Placement &placement = {}) const {
    launchErased(GridFunction::of(grid), arguments, placement);
  }

  /// The same kernel with one more decorator around it, which sets what a launch leaves out.
  Kernel withAutotune(Autotune autotune) const;
  Kernel withHeuristic(std::string parameter, Heuristic heuristic) const;

  const std::string &name() const;
  std::span<const std::string> parameterNames() const;
  /// How many variants have been compiled and loaded.
  size_t variantCount() const;

  /// For the library's own use.
  VariantTable &variantTable() const { return *variants; }

private:
  void launchErased(const GridFunction &grid, std::span<const Argument> arguments,
                    const Placement &placement) const;
  Kernel decorated(Decorator decorator) const;

  std::shared_ptr<VariantTable> variants;
  /// Null for a kernel with no decorators.
  std::shared_ptr<Tuner> tuner;
};

/// A kernel with its grid, waiting for arguments. It refers to the kernel, which must outlive it.
template <typename GridFn> class Launcher {
public:
  Launcher(const Kernel &kernel, GridFn grid) : kernel(kernel), grid(std::move(grid)) {}

  Launcher on(Stream stream) && {
    placement.stream = stream;
    return std::move(*this);
  }
  Launcher on(Device device) && {
    placement.device = device;
    return std::move(*this);
  }

  /// Compiles the variant that the arguments call for if it is new, and launches it. A GPU launch
  /// returns without waiting.
  template <typename... Values> void operator()(const Values &...values) const {
    const std::array<Argument, sizeof...(Values)> arguments{Argument(values)...};
    kernel.launch(grid, arguments, placement);
  }

private:
  const Kernel &kernel;
  GridFn grid;
  Placement placement;
};

} // namespace tile
